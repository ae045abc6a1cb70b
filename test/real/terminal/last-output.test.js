import { expect, test } from 'vitest';
import { createSandbox } from '../../support/sandbox.js';
import { planguardInTerminal } from '../../support/terminal.js';

test('200 runs of a program that prints 20 KB and exits lose no byte', async () => {
  const text = Array.from({ length: 512 }, (_, at) => `${`${at}`.padEnd(39, '.')}\n`).join('');
  const box = createSandbox({ files: { text } });
  let whole = 0;
  for (let run = 0; run < 200; run++) {
    const terminal = planguardInTerminal(box, ['--', 'cat', 'text']);
    const { status } = await terminal.done;
    if (status === 0 && terminal.output().includes(text.replaceAll('\n', '\r\n'))) whole++;
    terminal.hangUp();
  }
  expect(whole).toBe(200);
});
