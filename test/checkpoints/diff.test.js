import { cpSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createSandbox, planguardBin } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';
import { change, propose, succeed } from './support.js';

const text = fc.array(fc.constantFrom('a\n', 'b\n', 'c\r\n', '\n', '\r', 'end', '\xff', '--- x\n', '\\ y\n', '\0'), {
  maxLength: 14,
});
const pairs = fc.sample(fc.tuple(text, text), { seed: 3, numRuns: 150 });

test.each([change, propose])('git apply takes the patch (%#)', async (run) => {
  const files = { gone: 'x\n', empty: '', mode: 'm\n', 'to link': 'l\n', 'dir/f': 'f\n', file: 'f\n', 'sp ace': '1\n' };
  const box = createSandbox({ files });
  for (const [index, sides] of pairs.entries()) {
    const [old, now] = sides.map((parts) => Buffer.from(parts.join(''), 'latin1'));
    box.write(`random/${index}`, old);
    box.write(`../new/${index}`, now);
  }
  const twin = createSandbox();
  cpSync(box.workspace, twin.workspace, { recursive: true });
  for (const path of Object.keys(twin.snapshot())) twin.own(path);
  const line = `cp ${box.folder}/new/* random; rm gone empty; chmod +x mode; ln -sf mode 'to link'; rm -r dir file; mkdir file
    echo d > dir; echo f > file/f; echo 2 >> 'sp ace'; touch 'new "empty"'; echo é > $'é\\n\\xff'; seq 9999 | gzip > binary`;
  await run(box, line);
  await box.sh(`${planguardBin} diff > ../patch`);
  if (run === propose) await succeed(box, 'apply', '--yes');
  const applied = await twin.sh(`git apply --whitespace=nowarn ${box.folder}/patch`);
  expect(applied.stderr).toBe('');
  expect(twin.snapshot()).toEqual(box.snapshot());
});

test('--stat, a checkpoint, colour, and a pager that sees only text', async () => {
  const box = createSandbox({ files: { a: '1\n2\n', 'bin/less': '#!/bin/sh\necho planted\n' } });
  const shell = await box.shell({ mode: 'agent' });
  await shell.send('sed -i s/2/3/ a; chmod +x bin/less');
  await succeed(box, 'checkpoint', 'half');
  await shell.send("printf 'x\\e]0;title\\a\\n' > b");
  expect(await succeed(box, 'diff', '--stat')).toBe(
    ' a        | 2 +-\n b        | 1 +\n bin/less | 0\n 3 files changed, 2 insertions(+), 1 deletion(-)\n',
  );
  expect((await succeed(box, 'diff', 'half')).match(/^diff.*/gm)).toEqual(['diff --git a/b b/b']);
  expect(await succeed(box, 'diff', '--color')).toContain('\x1b[31m-2\x1b[0m');

  const paged = planguardInTerminal(box, ['diff'], { env: { PAGER: 'sed s/^/paged:/' } });
  await paged.waitFor('paged:+x\\x1b]0;title\\x07');
  const planted = planguardInTerminal(box, ['diff', 'half'], { env: { PATH: `${box.path('bin')}:${box.env.PATH}` } });
  await planted.waitFor('diff --git a/b b/b');
});
