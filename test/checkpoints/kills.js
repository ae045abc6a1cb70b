// Kills rewinds and applies at seeded points.
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect } from 'vitest';
import { createSandbox, installed } from '../support/sandbox.js';
import { change, propose, succeed } from './support.js';

export const SETUP = `mkdir -p w && cd w && mkdir -p tree/deep gone locked becomes-file
  for f in edited removed chmodded becomes-folder tree/a tree/deep/b gone/c locked/d becomes-file/e; do echo $f > $f; done
  ln -s edited link; ln edited twin; head -c 1200000 /dev/urandom > large; chmod 555 locked`;
export const CHANGES = `cd w; echo more >> edited; rm removed; chmod 755 chmodded; mv tree moved; rm -r gone becomes-file
  echo new > locked/d; echo file > becomes-file; rm becomes-folder; mkdir becomes-folder; echo x > becomes-folder/x
  ln -sfn moved link; echo end >> large; mkdir -p new/er; echo y > new/er/y; chmod 500 new`;

export function killedAt(box, point, args) {
  const env = { NODE_OPTIONS: `--require ${join(installed, 'test/checkpoints/kill-at.cjs')}`, KILL_AT: `${point}` };
  return box.planguard(args, { env });
}

/** Goes back and forth between two trees until so many commands were killed. Returns how each kill ended. */
export async function killRepeatedly(kind, kills, seed) {
  const box = createSandbox({ files: { 'w/mine.txt': 'not the run’s\n' } });
  await box.sh(SETUP);
  const old = box.snapshot();
  // The part that is never applied keeps the proposal waiting.
  await (kind === 'apply' ? propose(box, `touch rest; ${CHANGES}`) : change(box, CHANGES));
  const command = kind === 'apply' ? ['apply', '--yes', 'w'] : ['rewind', '--yes'];
  const from = box.snapshot();
  const calls = Number(/calls: (\d+)/.exec((await killedAt(box, 0, command)).stderr)[1]);
  const to = box.snapshot();
  expect(to).not.toEqual(from);
  expect([from, to]).toContainEqual(old);

  const outcomes = { untouched: 0, finished: 0, halfDone: 0 };
  const points = fc.sample(fc.noBias(fc.tuple(fc.integer({ min: 1, max: calls }), fc.nat(80))), {
    seed,
    numRuns: kills * 2,
  });
  for (const [point, again] of points) {
    if (outcomes.untouched + outcomes.finished === kills) break;
    if (isDeepStrictEqual(box.snapshot(), to)) await succeed(box, 'rewind', '--yes');
    expect(box.snapshot()).toEqual(from);
    if ((await killedAt(box, point, command)).signal !== 'SIGKILL') continue;
    if (![from, to].some((tree) => isDeepStrictEqual(box.snapshot(), tree))) outcomes.halfDone++;
    // Sometimes the repair is killed too.
    if (again < 20) await killedAt(box, again + 1, ['checkpoint', '--list']);
    await succeed(box, 'checkpoint', '--list');
    const isFinished = isDeepStrictEqual(box.snapshot(), to);
    if (!isFinished) expect(box.snapshot(), `killed at call ${point}`).toEqual(from);
    outcomes[isFinished ? 'finished' : 'untouched']++;
  }
  expect(outcomes.untouched + outcomes.finished).toBe(kills);
  return outcomes;
}
