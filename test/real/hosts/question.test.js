import { expect, test } from 'vitest';
import { planguardInTerminal } from '../../support/terminal.js';
import { createWorld } from './support.js';

test('an unknown host asks with its command, and nobody hears of it before the yes', async () => {
  const { box, heard } = await createWorld();
  const line =
    'curl -s http://no.test/; curl -s http://once.test/; curl -s http://ever.test/; curl -s https://github.com/; echo end';
  const term = planguardInTerminal(box, ['--', 'bash', '-c', `${line}; read`]);
  for (const [host, key] of [
    ['no', 'n'],
    ['once', 'y'],
    ['ever', 'a'],
  ]) {
    await term.waitFor(`connect to ${host}.test:80`);
    await term.waitFor(`By: curl -s http://${host}.test/`);
    expect(await heard()).not.toMatch(new RegExp(`(no|${host})\\.test`));
    await term.answer(key);
  }
  await term.waitFor(/served\s*served\s*served\s*end/);
  term.type('\r');
  await term.done;
  const later = await box.guarded('curl -s http://ever.test/ http://once.test/', { mode: 'agent' });
  expect(later.stdout).toBe('served');
  expect((await box.planguard(['log', '--blocked'])).stdout).toContain('once.test:80');
  expect((await box.planguard(['rules', 'suggest'])).stdout).toContain('host = "once.test"');
});
