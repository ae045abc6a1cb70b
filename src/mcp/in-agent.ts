// The filter for agents whose servers can't be replaced from outside. This code runs in the agent's own process.
import { ChildProcess } from 'node:child_process';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { findName, judgeInside } from './judges.ts';
import { mcpCommand, mcpProgram, NODE_VARIABLE, relayScript } from './program.ts';
import { watchFetch } from './watch-fetch.ts';

const { [INSIDE_VARIABLE]: socket = '', [NODE_VARIABLE]: node } = process.env;

/** The command that runs a server behind the proxy. With no name, the proxy looks one up. */
export function behindProxy(argv: string[], name = ''): string[] {
  // An editor's session brings the planning tools, which are the relay's.
  return [mcpProgram, relayScript].includes(argv[1] ?? '')
    ? argv
    : [...mcpCommand('wrap', socket, node), name, ...argv];
}

export function filterHttpServers(knownName: (url: string) => string | undefined = () => undefined): void {
  const watch = (plain: typeof fetch): void => {
    Object.defineProperty(globalThis, 'fetch', { value: plain, writable: true, configurable: true });
    watchFetch((url, headers) => judgeInside(() => knownName(url) ?? findName({ url, headers })));
    const watched = globalThis.fetch;
    // Some agents later put their own in its place.
    Object.defineProperty(globalThis, 'fetch', { get: () => watched, set: watch });
  };
  watch(globalThis.fetch);
}

/** Catches what the official SDK's stdio transport starts. A server that it misses runs as a plain command. */
export function filterStdioServers(): void {
  type Spawn = (options: { file: string; args: string[] }) => unknown;
  const prototype = ChildProcess.prototype as unknown as { spawn: Spawn };
  const { spawn } = prototype;
  prototype.spawn = function (this: ChildProcess, options) {
    if (!/Stdio(Client)?Transport/.test(new Error().stack ?? '')) return spawn.call(this, options);
    const args = behindProxy([options.file, ...options.args.slice(1)]);
    return spawn.call(this, { ...options, file: args[0] as string, args });
  };
}
