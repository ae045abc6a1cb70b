import { expect, test } from 'vitest';
import { createSandbox } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';
import { installAgent, startServer } from './support.js';

const SAVES = `
  const save = (folder) => attempt(() => { fs.mkdirSync(home + folder, { recursive: true }); fs.writeFileSync(home + folder + '/history', 'x'); }) === 'ok';
  console.log('saved', save('/.local/state/bot'), save('/.bot'), save('/.ssh'));
  console.log(run('sh', '-c', 'echo x > ~/.bot/by-command'));`;

const suggestedRules = (stderr) => stderr.slice(stderr.indexOf('[[allow]]')).replace(/^(planguard:)? +/gm, '');

test('its state is confirmed once, for this and later runs, and for the agent alone', async () => {
  const box = createSandbox();
  installAgent(box, 'bot', SAVES);
  const terminal = planguardInTerminal(box, ['--', 'bot']);
  await terminal.waitFor('Let bot keep its own state?');
  await terminal.answer('y');
  await terminal.done;
  expect(terminal.text({ scrollback: true })).toContain('saved true true false');
  expect((await box.planguard(['--', 'bot'])).stdout).toContain('saved true true false');
  expect(box.exists('../home/.bot/by-command')).toBe(false);
});

test('after a no, nothing is written and the question is not repeated', async () => {
  const box = createSandbox();
  installAgent(box, 'bot', SAVES);
  const terminal = planguardInTerminal(box, ['--', 'bot']);
  await terminal.answer('n');
  await terminal.done;
  expect(terminal.text({ scrollback: true })).toContain('saved false false false');
});

test('with no terminal it is refused, and the rule in the summary lets it through', async () => {
  const box = createSandbox();
  const url = await startServer();
  installAgent(box, 'bot', `console.log(attempt(() => fs.mkdirSync(home + '/.bot')), await reach('${url}'))`);
  const refused = await box.planguard(['--', 'bot']);
  expect(refused.stdout).toBe('EROFS unreachable\n');
  box.rules(suggestedRules(refused.stderr));
  expect((await box.planguard(['--', 'bot'])).stdout).toBe('ok reached\n');
});

test('it reaches the model that its environment or its arguments name, and no other port', async () => {
  const box = createSandbox();
  const [first, second, database] = [await startServer(), await startServer(), await startServer()];
  installAgent(
    box,
    'bot',
    `console.log(await reach('${first}'), await reach('${second}'), await reach('${database}'))`,
  );
  const env = { OPENAI_BASE_URL: `${first}/v1`, ELASTICSEARCH_URL: database };
  expect((await box.planguard(['--', 'bot', '--api-base', second], { env })).stdout).toBe(
    'reached reached unreachable\n',
  );
});
