// Serves a filtered copy of one MCP server on this process's stdin and stdout.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { codeOf, Failure } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';
import { type Endpoint, httpPeer } from './http.ts';
import type { Judge } from './messages.ts';
import { relay } from './relay.ts';
import { type StreamPeer, streamPeer } from './streams.ts';

export interface Program {
  argv: string[];
  env: NodeJS.ProcessEnv;
}

/** Set for a proxy's server, so that a proxy which the user's config already has does not judge each call again. */
export const FILTERED_VARIABLE = 'PLANGUARD_MCP_FILTERED';

/** What can't be read can't be judged, so it never reaches the server. */
function readClient(client: StreamPeer, destination?: import('node:stream').Writable): Promise<void> {
  const error = {
    code: -32600,
    message: 'planguard passes one JSON-RPC message a line, or in revision 2025-03-26 a batch of up to 1000',
  };
  return client.read(destination, (line) => {
    if (line.toString().trim()) void client.send({ jsonrpc: '2.0', error });
  });
}

/** Resolves to the server's exit status. */
export async function proxyProgram({ argv: [command = '', ...args], env }: Program, judge: Judge): Promise<number> {
  const child = spawn(command, args, { env: { ...env, [FILTERED_VARIABLE]: '1' }, stdio: ['pipe', 'pipe', 'inherit'] });
  await once(child, 'spawn').catch((error) => {
    const problem = `can't start the MCP server ${plainLine(command)} (${codeOf(error)}). Check its command.`;
    throw new Failure(problem, codeOf(error) === 'ENOENT' ? 127 : 126);
  });
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
  const exit = once(child, 'exit') as Promise<[number | null, NodeJS.Signals]>;

  const client = streamPeer('client', process.stdin, process.stdout);
  const server = streamPeer('server', child.stdout, child.stdin);
  const judged = relay(client, server, judge);
  const input = readClient(client, child.stdin).then(async () => {
    await judged();
    child.stdin.end();
  });
  const output = server.read(process.stdout, (line) => process.stdout.write(line));
  const ended = Promise.all([exit, output]);
  try {
    const [[status, signal]] = await Promise.race([ended, input.then(() => ended)]);
    return status ?? 128 + constants.signals[signal];
  } finally {
    child.kill();
  }
}

export async function proxyEndpoint(endpoint: Endpoint, judge: Judge): Promise<number> {
  const { protocol } = URL.canParse(endpoint.url) ? new URL(endpoint.url) : { protocol: '' };
  if (!/^https?:$/.test(protocol)) {
    throw new Failure('an MCP server is an http(s) URL, or a command after `--`: planguard mcp proxy -- npx SERVER');
  }
  const server = await httpPeer(endpoint);
  const client = streamPeer('client', process.stdin, process.stdout);
  const judged = relay(client, server, judge);
  await readClient(client);
  await judged();
  await server.close();
  return 0;
}
