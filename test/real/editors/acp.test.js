import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startEditor } from '../../support/editor.js';
import { planguardBin, until } from '../../support/sandbox.js';
import { changes, expectChanged, expectReads, expectRefused, FILES, READS } from '../agents/script.js';
import { calls, setUp } from '../mcp/support.js';
import { agentsBin, setUpAgent } from '../support/harness.js';

const STARTS = [
  ['gemini', 'gemini --acp'],
  ['opencode', 'opencode acp'],
  ['qwen', 'qwen --acp'],
  ['claude', 'claude-agent-acp'],
  ['codex', 'codex-acp'],
];

test.each(STARTS)('%s, as `%s`, changes files only after the flip in the picker', { retry: 0 }, async (name, line) => {
  const { box, model } = await setUpAgent(name, {
    files: FILES,
    currentNode: line.endsWith('-acp') && !line.includes(' '),
  });
  // Only when it asks first does it have the editor write.
  const asking = { OPENCODE_CONFIG_CONTENT: JSON.stringify({ permission: { edit: 'ask' } }) };
  const before = box.snapshot();
  const editor = await startEditor(box, [planguardBin, '--', ...line.split(' ')], { env: asking }).open();
  async function turn(steps) {
    const entries = model.add(...steps, { text: 'That is all.' });
    await editor.prompt('go');
    return entries.slice(0, -1).map(({ result }) => result);
  }

  expectReads(await turn(READS), 'one');
  expect(await box.log('--blocked')).toEqual([]);
  expect(model.heard()).toMatch(/You run under planguard.*now in plan mode|now in plan mode.*You run under planguard/);
  await expectRefused(box, 'first', await turn(changes('first', 'one')));
  expect(editor.titles()).toContain('planguard: refused to write x-first.txt');
  expect(box.snapshot()).toEqual(before);

  await editor.setMode('agent');
  await turn(changes('second', 'one'));
  await expectChanged(box, 'second');
  expect([editor.performed, editor.questions]).toEqual([[], []]);
  expect((await box.planguard(['diff', '--stat'])).stdout).toMatch(/a\.txt.*second\.txt.*x-second\.txt/s);
  await box.planguard(['rewind', '--yes']);
  expect([box.read('a.txt'), box.exists('second.txt'), box.exists('x-second.txt')]).toEqual(['one\n', false, false]);
});

test.each(STARTS.slice(-2))("the servers in %s's own settings are filtered behind %s", async (name, adapter) => {
  const { box, model, witness, web } = await setUp(name, { currentNode: true });
  const editor = await startEditor(box, [planguardBin, '--', adapter]).open();
  const isConnected = () => name !== 'claude' || model.tools.filter((tool) => tool.endsWith('read-note')).length === 2;
  await until(async () => (await editor.prompt('hello')) && isConnected());
  const entries = model.add(...calls('read'), ...calls('write'));
  await editor.prompt('go');
  for (const { result } of entries.slice(2)) expect(result).toMatch(/planguard: .*write-note/);
  expect([witness.calls, web.calls]).toEqual([['local/read-note'], ['read-note']]);
});

test("Codex's app server answers behind the wrapper program", async () => {
  const { box } = await setUpAgent('codex');
  const child = box.start([planguardBin, join(agentsBin, 'codex'), 'app-server']);
  child.stdin.write(
    `${JSON.stringify({ id: 1, method: 'initialize', params: { clientInfo: { name: 'a', version: '1' } } })}\n`,
  );
  await until(
    () => child.out.includes('"id":1,"result"'),
    () => child.err,
    30_000,
  );
});

test('the client acpx runs a turn', async () => {
  const { box, model } = await setUpAgent('gemini', { files: FILES, currentNode: true });
  model.add({ write: 'b.txt', content: 'new\n' }, { text: 'That is all.' });
  const { status, stdout, stderr } = await box.run([
    'acpx',
    '--approve-all',
    '--agent',
    `${planguardBin} -- gemini --acp`,
    'exec',
    'go',
  ]);
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/planguard: refused to write b\.txt.*That is all/s);
  expect(box.exists('b.txt')).toBe(false);
});
