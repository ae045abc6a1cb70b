// The test is the host, and a wrapped shell stands for Claude Code. test/real has the real pair.
import { expect, test } from 'vitest';
import { createSandbox, planguardBin, until } from '../support/sandbox.js';

/** Runs each user message as a shell line, and prints what else it is sent on stderr. */
const AGENT = `#!${process.execPath}
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { type, text } = JSON.parse(line);
  if (type !== 'user') return console.error(line);
  const shell = require('child_process').spawn('sh', ['-c', text], { stdio: ['ignore', 'inherit', 'inherit'] });
  shell.on('exit', (status) => console.log(JSON.stringify({ type: 'result', text, status })));
});`;

function startHost(box) {
  const child = box.start([
    planguardBin,
    box.write('../home/wrapped', AGENT, 0o755),
    '--permission-prompt-tool',
    'stdio',
  ]);
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const messages = () => child.out.split('\n').slice(0, -1).map(JSON.parse);
  const host = {
    child,
    messages,
    next: (fits) => until(() => messages().find(fits)),
    control: (request) => send({ type: 'control_request', request_id: request.subtype, request }),
    answer: ({ request_id }, response) =>
      send({ type: 'control_response', response: { subtype: 'success', request_id, response } }),
    async sh(text) {
      send({ type: 'user', text });
      return (await host.next((message) => message.text === text)).status;
    },
  };
  const tools = [{ name: 'look', annotations: { readOnlyHint: true } }, { name: 'save' }];
  host.control({ subtype: 'initialize', sdkMcpServerManifests: { own: { toolsListResult: { tools } } } });
  return host;
}

const says = (request_id, request) => `echo '${JSON.stringify({ type: 'control_request', request_id, request })}'`;

test("the host's change of mode is the flip, and the agent's is none", async () => {
  const box = createSandbox();
  const host = startHost(box);
  // This is the mode that the host shows already.
  host.control({ subtype: 'set_permission_mode', mode: 'default' });
  await host.sh(`${says('a', { subtype: 'set_permission_mode', mode: 'acceptEdits' })}; echo > 1`);
  host.control({ subtype: 'set_permission_mode', mode: 'acceptEdits' });
  await host.sh('echo > 2');
  host.control({ subtype: 'set_permission_mode', mode: 'plan' });
  await host.sh('echo > 3');
  expect(Object.keys(box.snapshot())).toEqual(['2']);
  expect(host.messages().filter(({ type }) => type === 'control_request')).toEqual([]);
});

test("prompts use the host's dialog, and the tools inside the host are judged", async () => {
  const box = createSandbox();
  box.rules('[[prompt]]\ncommand = "uname"');
  const host = startHost(box);
  for (const [option, behavior, status] of [
    ['-s', 'deny', 126],
    ['-m', 'allow', 0],
  ]) {
    const ran = host.sh(`uname ${option} >&2`);
    host.answer(await host.next(({ request }) => request?.title?.includes(`uname ${option}`)), { behavior });
    expect(await ran).toBe(status);
  }
  const call = (name) =>
    says(name, {
      subtype: 'mcp_message',
      server_name: 'own',
      message: { id: 1, method: 'tools/call', params: { name } },
    });
  await host.sh(`${call('save')}; ${call('look')}`);
  await host.next(({ request_id }) => request_id === 'look');
  await until(
    () =>
      host.child.err.includes('own/save') ||
      host.messages().some(({ request }) => request?.title?.includes('own/save')),
  );
  expect(host.messages().map(({ request_id }) => request_id)).not.toContain('save');
});
