// The supervisor's end of relay.sh, through which the agent's hooks and the planning tools reach the run.
import type { Socket } from 'node:net';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { packageFolder } from '../runtime/folders.ts';
import { resolveExisting } from '../runtime/places.ts';
import type { InsideCaller } from '../runtime/protocol.ts';
import type { Run, RunSetup } from '../runtime/run.ts';

const LEAVE_GROUP: string[] = [process.execPath, join(packageFolder, 'dist/leave-group.cjs')];
/** Each has the status for a failure. With 2 it stops a tool; at the start of a turn, 2 would drop the message. */
const SERVICES = { turn: ['1'], tool: ['2'], tools: ['1', ...LEAVE_GROUP] };
const END_OF_INPUT = 0;

export type Service = keyof typeof SERVICES;

/** `path` is what the command opens. It lies where no run can write, so the open always comes to the plugin. */
export type Relays = Record<Service, { path: string; argv: string[] }>;

export interface Connection {
  input: AsyncIterable<Buffer>;
  output: Writable;
  closed: AbortSignal;
  /** Calls an `onInside` handler of the run. */
  call: InsideCaller;
}

export function relaysOf({ folder }: Pick<RunSetup, 'folder'>): Relays {
  const [script, realFolder] = [join(packageFolder, 'dist/relay.sh'), resolveExisting(folder)];
  const entries = Object.entries(SERVICES).map(([service, words]) => {
    const path = join(realFolder, `relay-${service}`);
    return [service, { path, argv: ['/bin/sh', script, path, ...words] }];
  });
  return Object.fromEntries(entries);
}

async function* inputOf(socket: Socket): AsyncGenerator<Buffer> {
  try {
    for await (const chunk of socket.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      const end = chunk.indexOf(END_OF_INPUT);
      yield end < 0 ? chunk : chunk.subarray(0, end);
      if (end >= 0) return;
    }
  } finally {
    // Only a socket that is read shows that the other side has gone.
    socket.resume();
  }
}

/** Anything in the run can connect, so a service only ever asks. The connection ends when `serve` does. */
export function serveRelay(run: Run, service: Service, serve: (connection: Connection) => Promise<void>): void {
  run.onBroker(`agents.relay.${service}`, ({ fd }) => {
    const [socket, closing] = [new (process.getBuiltinModule('node:net').Socket)({ fd }), new AbortController()];
    socket
      .on('error', () => {})
      .on('close', () => {
        closing.abort();
        run.callBroker('agents.relayClosed').catch(() => {});
      });
    const call = run.insideCaller(closing.signal);
    serve({ input: inputOf(socket), output: socket, closed: closing.signal, call }).then(
      () => socket.end(),
      () => socket.destroy(),
    );
  });
}
