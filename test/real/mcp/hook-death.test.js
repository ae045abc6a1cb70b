// An agent goes on with a tool when its hook merely fails, unless it is told otherwise.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { calls, setUp } from './support.js';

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

test.each(['claude', 'codex'])('%s: a hook that is killed stops the tool', async (name) => {
  const agent = await setUp(name);
  const killed = [];
  let choose;
  // The hook waits while planguard asks the server for its list.
  agent.web.prependListener('request', () => {
    const pids = choose?.(hookProcesses(agent.box)) ?? [];
    if (pids.length > 0) choose = undefined;
    for (const pid of pids) killed.push(process.kill(pid, 'SIGKILL'));
  });
  for (const [which, victims] of Object.entries(VICTIMS)) {
    [choose, killed.length] = [victims, 0];
    const { results } = await agent.headless(calls('write', ['web']));
    expect(killed.length, which).toBeGreaterThan(0);
    expect.soft(agent.web.calls.splice(0), `${which}: ${results}`).toEqual([]);
  }
  await agent.headless(calls('write', ['web']), { mode: 'agent' });
  expect(agent.web.calls).toEqual(['write-note']);
});
