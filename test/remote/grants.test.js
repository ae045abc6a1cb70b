// Grants on real processes, with a rule of the user's for programs made here.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { recordHttp } from '../support/http-recorder.js';
import { createSandbox, hasProgram, planguardBin, until, users } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';

const GET = `(url) => require('http').get(url, (reply) => reply.resume()).on('error', () => (process.exitCode = 7))`;
const TICKETS = `#!/usr/bin/env node
const get = ${GET};
const [, , action, ...command] = process.argv;
if (action === 'wait') process.stdin.on('data', () => get(process.env.URL + '/later').on('close', () => console.log('tried')));
else if (command.length) require('child_process').spawnSync(command[0], command.slice(1), { stdio: 'inherit' });
get(process.env.URL + '/tickets');
`;
const RULES = '[[allow]]\ncommand = ["tickets show", "tickets wait"]\nnetwork = true\nhelpers = ["fetcher"]\n';

async function setUp({ root = false, rules = RULES } = {}) {
  const box = createSandbox({ root, files: { 'get.js': `(${GET})(process.env.URL + '/other')` } });
  const server = await recordHttp();
  const install = (name, text) => box.write(join(box.home, 'bin', name), text, 0o755);
  install('tickets', TICKETS);
  install('fetcher', `#!/usr/bin/env node\n(${GET})(process.env.URL + '/helper')`);
  box.write('bin/tickets', TICKETS, 0o755);
  box.rules(`${rules}\n[[allow]]\ncommand = "fetcher"`);
  Object.assign(box.env, { URL: server.url, PATH: `${box.home}/bin:${box.env.PATH}` });
  return { box, server, requests: () => server.take().requests.sort() };
}

describe.each(users)('as root: $root', ({ root }) => {
  test('the grant reaches the program and its listed helper, and nothing else that it or its environment runs', async () => {
    const { box, requests } = await setUp({ root });
    const shell = await box.shell();
    const [own, other] = ['GET /tickets', 'GET /other'];
    for (const [line, unguarded, guarded] of [
      ['tickets show', [own], [own]],
      ['tickets show fetcher', ['GET /helper', own], ['GET /helper', own]],
      ['fetcher', ['GET /helper'], []],
      ['tickets show node get.js', [other, own], [own]],
      ['NODE_OPTIONS="-r ./get.js" tickets show', [other, own], []],
      ['node -r ./get.js ~/bin/tickets show', [other, own], []],
      ['tickets show >&-', [own], []],
      ['bin/tickets show', [own], []],
      ['d=$(mktemp -d); ln -s ~/bin/tickets $d; $d/tickets show', [own], []],
      ['d=$(mktemp -d); cp ~/bin/tickets $d; $d/tickets show', [own], []],
      ['(exec -a tickets node get.js show)', [other], []],
    ]) {
      const folder = { env: { TMPDIR: box.folder } };
      await box.sh(line, folder);
      expect(requests(), `unguarded: ${line}`).toEqual(unguarded);
      await shell.send(line);
      expect(requests(), line).toEqual(guarded);
    }
    await shell.finish();
    const reasons = (await box.log('--all')).filter(({ kind }) => kind === 'grant').map(({ reason }) => reason);
    expect(reasons.join('\n')).toMatch(/NODE_OPTIONS.*could have written/s);
  });
});

test('a granted node loads no compiled code from TMPDIR', async () => {
  const { box } = await setUp();
  expect((await box.guarded('tickets show printenv NODE_DISABLE_COMPILE_CACHE')).stdout).toBe('1\n');
});

test('a rule that prompts gives its grant only after a yes', async () => {
  const { box, requests } = await setUp({ rules: `${RULES}[[prompt]]\ncommand = "tickets show"` });
  await box.guarded('tickets show; node ~/bin/tickets show');
  expect(requests()).toEqual([]);
  const terminal = planguardInTerminal(box, ['--', 'bash', '-c', 'tickets show']);
  await terminal.answer('y');
  await terminal.done;
  expect(requests()).toEqual(['GET /tickets']);
});

test('a grant lasts through a flip, and ends when its rule goes', async () => {
  const { box, requests } = await setUp();
  const run = box.start([planguardBin, '--', 'bash', '-c', 'tickets wait']);
  const tryAgain = async () => {
    const before = run.out;
    run.stdin.write('\n');
    await until(() => run.out !== before);
    return requests();
  };
  await until(() => requests().length > 0);
  for (const mode of ['agent', 'ask']) expect((await box.planguard(['mode', mode])).status).toBe(0);
  expect(await tryAgain()).toEqual(['GET /later']);
  box.rules('');
  // A request under way at the reload would get the command paused.
  await until(() => box.records().some(({ detail }) => detail?.event === 'reloaded'));
  expect(await tryAgain()).toEqual([]);
});

test.skipIf(!hasProgram('curl'))('curl reads a local port in plan mode once it is named', async () => {
  const { box, server, requests } = await setUp();
  expect((await box.guarded('curl -s $URL/a')).stderr).toContain(`host = "localhost:${server.port}"`);
  box.rules(`[[allow]]\nhost = "localhost:${server.port}"`);
  const post = ['curl', '-sd', 'x', server.url];
  expect(await box.guarded('curl -s $URL/a')).toMatchObject({ status: 0, stdout: '{"ok":true}\n', stderr: '' });
  expect((await box.guarded(post.join(' '))).stderr).toMatch(/^planguard: .*sends a body/);
  expect(requests()).toEqual(['GET /a']);
  await box.guarded(post.join(' '), { mode: 'agent' });
  expect(requests()).toEqual(['POST /']);
  expect((await box.planguard(['check', '--', 'curl', server.url])).status).toBe(0);
  expect((await box.planguard(['check', '--', ...post])).status).toBe(1);
});
