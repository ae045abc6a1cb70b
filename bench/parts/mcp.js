// What the proxy adds to a tool call, inside a run in plan mode, and to a server's start.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export const title = 'MCP';

const CALLS = 1000;
const HELLO = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'bench', version: '1' } };

function start(tools, [program, ...args]) {
  const child = spawn(program, args, { cwd: tools.workspace, env: tools.env, stdio: ['pipe', 'pipe', 'inherit'] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let id = 0;
  return {
    async request(method, params) {
      child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: ++id, method, params })}\n`);
      const { result } = JSON.parse((await lines.next()).value);
      if (!result || result.isError) throw new Error(`${method} failed: ${JSON.stringify(result)}`);
    },
    stop: () => child.stdin.end() && once(child, 'exit'),
  };
}

/** The calls take turns, so that both sides meet the same load. */
async function addedTime(tools, direct, proxied, text, calls) {
  const samples = [[], []];
  for (let round = 0; round < calls; round++) {
    for (const [index, server] of [direct, proxied].entries()) {
      const begin = performance.now();
      await server.request('tools/call', { name: 'echo', arguments: { text } });
      samples[index].push(performance.now() - begin);
    }
  }
  const [bare, through] = samples.map(tools.median);
  return `${tools.ms(through - bare)} (${tools.ms(through)} against ${tools.ms(bare)})`;
}

export async function run(tools) {
  const server = [process.execPath, join(tools.root, 'test/mcp/features-server.js')];
  const inRun = [tools.planguard, '--', 'bash', '-c', '"$0" mcp proxy -- "$@"', tools.planguard];
  const [direct, proxied] = [start(tools, server), start(tools, [...inRun, ...server])];
  for (const one of [direct, proxied]) await one.request('initialize', HELLO);
  const small = await addedTime(tools, direct, proxied, 'hello', CALLS);
  const large = await addedTime(tools, direct, proxied, 'x'.repeat(2 ** 20), 30);
  await Promise.all([direct.stop(), proxied.stop()]);

  async function greet(argv) {
    const one = start(tools, argv);
    await one.request('initialize', HELLO);
    await one.stop();
  }
  const { bare, behindProxy } = await tools.compare({
    bare: () => greet(server),
    behindProxy: () => greet([tools.planguard, 'mcp', 'proxy', '--', ...server]),
  });
  return [
    { name: 'The proxy adds to a call (median)', value: small, target: 'under 2 ms' },
    { name: 'The proxy adds to a call with 1 MB each way', value: large, target: '' },
    { name: "The proxy adds to a server's start and exit", value: tools.ms(behindProxy - bare), target: '' },
  ];
}
