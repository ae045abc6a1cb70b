// An agent goes on with a tool when its hook merely fails, unless it is told otherwise.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toolsFolder } from '../../support/sandbox.js';
import { calls, DONE, setUp } from './support.js';

/** The processes of this sandbox's tool hook, the outermost first. */
function hookProcesses(box) {
  const read = (path) => {
    try {
      return readFileSync(path, 'utf8');
    } catch {
      return '';
    }
  };
  const childrenOf = (pid) => read(`/proc/${pid}/task/${pid}/children`).split(' ').filter(Boolean);
  const shells = readdirSync('/proc').filter(
    (pid) =>
      /^\S*sh\0.*relay-tool\b/.test(read(`/proc/${pid}/cmdline`)) &&
      read(`/proc/${pid}/environ`).includes(`HOME=${box.home}\0`),
  );
  const inner = shells.flatMap(childrenOf);
  return [...shells.filter((pid) => !inner.includes(pid)), ...shells.filter((pid) => inner.includes(pid))].map(Number);
}

const VICTIMS = { outermost: (pids) => pids.slice(0, 1), innermost: (pids) => pids.slice(-1), all: (pids) => pids };
const older = (name) => join(toolsFolder, 'agents-before-on-failure/node_modules/.bin', name);

async function expectStopped(agent, kinds, options) {
  let [choose, killed] = [undefined, []];
  // The hook waits while planguard asks the server for its list.
  agent.web.prependListener('request', () => {
    if (killed.length > 0) return;
    killed = choose?.(hookProcesses(agent.box)) ?? [];
    for (const pid of killed) process.kill(pid, 'SIGKILL');
  });
  for (const kind of kinds) {
    [choose, killed] = [VICTIMS[kind], []];
    const { results } = await agent.headless(calls('write', ['web']), options);
    expect(killed.length, kind).toBeGreaterThan(0);
    expect(agent.web.calls, `${kind}: ${results}`).toEqual([]);
  }
  await agent.headless(calls('write', ['web']), { ...options, mode: 'agent' });
  expect(agent.web.calls).toEqual(['write-note']);
}

test.each(['claude', 'codex'])('%s: a hook that is killed stops the tool', async (name) => {
  await expectStopped(await setUp(name), ['outermost', 'all']);
});

test.each([
  ['claude', 'web'],
  ['codex', 'web_proxied'],
])('an older %s, which would go on, has its HTTP server behind the proxy', async (name, server) => {
  const agent = await setUp(name);
  const steps = [...calls('read', [server]), ...calls('write', [server])];
  const { results } = await agent.headless(steps, { command: [older(name)] });
  expect(results).toEqual([expect.stringMatching(DONE), expect.stringContaining('planguard: refused')]);
  expect(agent.web.calls).toEqual(['read-note']);
});

const wrapping = (agent, name, program) => ({
  command: [agent.box.write('../bin/helper', `#!/bin/sh\nexec ${program} "$@"\n`, 0o755)],
  flags: ['--profile', name],
});

test.each(['claude', 'codex'])('%s behind a wrapper: a hook that is killed stops the tool', async (name) => {
  const agent = await setUp(name);
  await expectStopped(agent, ['outermost'], wrapping(agent, name, join(toolsFolder, 'agents/node_modules/.bin', name)));
});

test.each([
  ['claude', 'web'],
  ['codex', 'web_proxied'],
])('an older %s behind a wrapper has its HTTP server behind the proxy', async (name, server) => {
  const agent = await setUp(name);
  const { results } = await agent.headless(calls('write', [server]), wrapping(agent, name, older(name)));
  expect(results).toEqual([expect.stringContaining('planguard: refused')]);
  expect(agent.web.calls).toEqual([]);
});
