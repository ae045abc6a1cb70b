import fc from 'fast-check';
import { expect, test } from 'vitest';
import { presentFiles } from '../../src/checkpoints/git/files.ts';
import { Graph } from '../../src/checkpoints/git/graph.ts';
import { isIntact, Objects } from '../../src/checkpoints/git/objects.ts';
import { createSandbox } from '../support/sandbox.js';
import { sh } from './git-scenarios.js';

const COMMITS = 60;

/** A history with merges and many commits in one second, whose large files differ a little and so pack as deltas. */
function history() {
  const lines = Array.from({ length: 9000 }, (_, number) => `line ${number}\n`);
  const dice = fc.sample(fc.noBias(fc.array(fc.nat(9999), { minLength: 3, maxLength: 3 })), {
    seed: 1,
    numRuns: COMMITS,
  });
  return dice.map(([first, second, line], place) => {
    lines[line % lines.length] = `changed by ${place}\n`;
    const content = lines.join('');
    const parents = place === 0 ? '' : `from :${place - (first % Math.min(place, 4))}\n`;
    const merged = place > 0 && second % 3 === 0 ? `merge :${1 + (second % place)}\n` : '';
    return `commit refs/heads/b${place}\nmark :${place + 1}\ncommitter T <t> ${1e9 + (place >> 3)} +0000\ndata 0
${parents}${merged}M 644 inline d${line % 3}/f${line % 2}\ndata ${content.length}\n${content}\n`;
  });
}

test.each([true, false])('packed objects and history read as git has them (deltas by offset: %s)', async (byOffset) => {
  const box = createSandbox();
  const pack = `git init -q; git fast-import --quiet; git -c repack.useDeltaBaseOffset=${byOffset} repack -adfq`;
  const listed = await sh(box, `${pack}; git verify-pack -v .git/objects/pack/*.idx`, { input: history().join('') });
  expect(listed).toContain('chain length = 2');
  const objects = new Objects(presentFiles(box.workspace, '.git'));
  const ids = listed.match(/^[0-9a-f]{40}/gm);
  expect(ids.filter((id) => !isIntact(id, objects.get(id)))).toEqual([]);

  const graph = new Graph((id) => objects.get(id), new Set());
  const tips = (await sh(box, "git for-each-ref --format='%(objectname)'")).trim().split('\n');
  const pairs = tips.map((tip, place) => [tip, tips[(place * 7 + 3) % COMMITS]]);
  const answers = await sh(box, pairs.map(([tip, other]) => `echo $(git rev-list ${tip} ^${other} | sort)`).join('\n'));
  expect(pairs.map(([tip, other]) => `${graph.onlyIn([tip], [other]).sort().join(' ')}\n`).join('')).toBe(answers);
});
