// What planguard adds to a message between an editor and an agent, and to a start on open pipes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export const title = 'Editors';

function start(tools, [program, ...args]) {
  const child = spawn(program, args, { cwd: tools.workspace, env: tools.env, stdio: ['pipe', 'pipe', 'inherit'] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let id = 0;
  return {
    child,
    async request(method, params) {
      child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: ++id, method, params })}\n`);
      if (!JSON.parse((await lines.next()).value).result) throw new Error(`${method} failed`);
    },
  };
}

/** A round trip is two messages. The two sides take turns, so that both meet the same load. */
async function addedToMessage(tools, agents, text, rounds) {
  const samples = [[], []];
  for (let round = 0; round < rounds; round++) {
    for (const [index, agent] of agents.entries()) {
      const begin = performance.now();
      await agent.request('_echo', { text });
      samples[index].push((performance.now() - begin) / 2);
    }
  }
  const [bare, through] = samples.map(tools.median);
  return `${tools.ms(through - bare)} (${tools.ms(through)} against ${tools.ms(bare)})`;
}

export async function run(tools) {
  const agent = [process.execPath, join(tools.root, 'test/support/acp-agent.cjs')];
  const agents = [start(tools, agent), start(tools, [tools.planguard, '--', ...agent])];
  for (const one of agents) await one.request('initialize', { protocolVersion: 1 });
  const small = await addedToMessage(tools, agents, 'hello', 2000);
  const large = await addedToMessage(tools, agents, 'x'.repeat(20 * 2 ** 20), 3);
  await Promise.all(agents.map(({ child }) => child.stdin.end() && once(child, 'exit')));

  const startWith = (isOpen) => () => {
    const { child } = start(tools, [tools.planguard, '--', 'true']);
    if (!isOpen) child.stdin.end();
    return once(child, 'exit');
  };
  const { closed, open } = await tools.compare({ closed: startWith(false), open: startWith(true) });
  return [
    { name: 'The filter adds to a message (median)', value: small, target: 'under 1 ms' },
    { name: 'The filter adds to a message of 20 MB', value: large, target: '' },
    {
      name: 'A start with input still to come, against none',
      value: `${(open / closed).toFixed(2)}x (${tools.ms(open)})`,
      target: '',
    },
  ];
}
