// A connection that rests on a host's name goes through the supervisor, which sees what else the client names.
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { constants, networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Route, RouteWish } from '../broker/protocol.ts';
import { listenOnLoopback } from '../linux/sockets.ts';
import { isOwnAddress, parseTarget } from '../policy/host-names.ts';
import { isAmongHosts } from '../policy/hosts.ts';
import type { NetworkRequest, Role, Target, Verdict } from '../policy/types.ts';
import { refusalLine, subjectOf } from '../runtime/describe.ts';
import { codeOf } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import { failIfReset, resetOnceSent } from './endings.ts';
import { type Inspection, inspect } from './inspect.ts';
import { Reader } from './reader.ts';
import type { Resolver } from './resolver.ts';
import { Upstream } from './upstream.ts';

/** `connect` waits this long for the real outcome, even where it should not block. A later failure is a reset. */
const OUTCOME_MS = 250;
const PICK_UP_MS = 10_000;
const PROBE_MS = 2000;
const { EHOSTUNREACH, EPERM } = constants.errno;

class Refused {
  readonly line: string;
  readonly speaksHttp: boolean;

  constructor(line: string, speaksHttp = false) {
    this.line = line;
    this.speaksHttp = speaksHttp;
  }
}

/** A port on loopback that takes one connection. */
async function listenOnce(serve: (client: Socket) => void, giveUp?: () => void): Promise<number> {
  const { fd, port } = listenOnLoopback();
  const server = createServer({ allowHalfOpen: true, noDelay: true });
  const timer = setTimeout(() => {
    server.close();
    giveUp?.();
  }, PICK_UP_MS).unref();
  server.maxConnections = 1;
  server.once('connection', (client) => {
    clearTimeout(timer);
    server.close();
    serve(client.on('error', () => {}).unref());
  });
  await once(server.listen({ fd }).unref(), 'listening');
  return port;
}

export async function serveLookups(resolver: Resolver, role: Role): Promise<Route> {
  async function serve(client: Socket): Promise<void> {
    for (const reader = new Reader(client); await reader.hasMore(); ) {
      const reply = await resolver.answer(await reader.take((await reader.take(2)).readUInt16BE()), role, true);
      client.write(Buffer.concat([Buffer.of(reply.length >> 8, reply.length & 255), reply]));
    }
    client.end();
  }
  return { port: await listenOnce((client) => serve(client).catch(() => client.destroy())) };
}

function isLocal(address: string): boolean {
  const own = Object.values(networkInterfaces()).flat();
  return isOwnAddress(address) || own.some((one) => one?.address === address);
}

/** A client that closed looks like one that only stopped sending, until the kernel drops its side and a write fails. */
function failOnceGone(client: Socket): void {
  client.setKeepAlive(true, PROBE_MS).setTimeout(PROBE_MS);
  client.on('timeout', () => client.writable && client.write(Buffer.alloc(0)));
}

export class Relay {
  private readonly run: Run;
  private readonly wish: RouteWish;
  private readonly ended = new AbortController();
  /** Where the stream leads: the server, or the end of a proxy's tunnel. */
  private target: Target;
  private readonly admitted = new Set<string>();
  private client: Socket | undefined;

  constructor(run: Run, wish: RouteWish) {
    this.run = run;
    this.wish = wish;
    this.target = wish.request.target;
  }

  private requestFor(target: Target): NetworkRequest {
    return { ...this.wish.request, target };
  }

  private async authorize(target: Target, speaksHttp?: boolean): Promise<void> {
    const request = this.requestFor(target);
    const verdict = await this.run.authorize(request, this.ended.signal, this.wish.caller);
    if (verdict.decision !== 'allow')
      throw new Refused(refusalLine(subjectOf(request, ''), verdict, this.run.policy.mode.name), speaksHttp);
  }

  /** Each address is judged too: whoever owns a name decides where it leads. */
  private async addresses(resolver: Resolver): Promise<string[]> {
    const { host, address } = this.target;
    if (host === undefined) return [address];
    const found = address ? (resolver.found.get(host) ?? []) : await resolver.lookUp(host);
    const others = address && !found.includes(address) ? [] : found.filter((one) => one !== address);
    const targets = others.map((one) => ({ ...this.target, address: one, local: isLocal(one) }));
    const judge = (target: Target): Verdict => this.run.policy.judge(this.requestFor(target));
    // The broker has had this one's yes, if it needed one.
    const settled = judge(this.target);
    const allowed = targets.filter((target) => {
      const { decision, reason } = judge(target);
      return decision === 'allow' || (decision === 'prompt' && reason === settled.reason);
    });
    if (!address && allowed.length === 0 && targets[0]) {
      await this.authorize(targets[0]);
      allowed.push(targets[0]);
    }
    return [...(address ? [address] : []), ...allowed.map((target) => target.address)];
  }

  private dial(addresses: string[], open: Set<Upstream>): Upstream {
    const { host, address, port } = this.target;
    // Its buffer is used again once the client has taken it.
    const server: Upstream = new Upstream(host ?? address, open, (bytes) => {
      const client = this.client as Socket;
      let isWaiting = false;
      client.write(bytes, () => isWaiting && server.resume());
      isWaiting = client.writableLength > 0;
      return !isWaiting;
    });
    return server.dial(addresses, port);
  }

  private readonly admit: Inspection['admit'] = async (text, { speaksHttp, port, tunnel }) => {
    const target = parseTarget(text, port ?? this.target.port);
    if (!target) throw new Refused('planguard: refused a request that names no valid host.', speaksHttp);
    const name = target.host ?? target.address;
    const isSame =
      [this.target.host, this.target.address].includes(name) && (!port || target.port === this.target.port);
    const key = `${name} ${target.port}`;
    const isStillAdmitted =
      this.admitted.has(key) && this.run.policy.judge(this.requestFor(target)).decision !== 'deny';
    if (!isSame && !isStillAdmitted) await this.authorize(target, speaksHttp);
    this.admitted.add(key);
    if (tunnel) this.target = target;
  };

  private async carry(client: Socket, server: Upstream): Promise<void> {
    this.client = client;
    client.on('close', (hadError) => {
      this.ended.abort();
      if (hadError) void resetOnceSent(server);
    });
    if (server.destroyed) return resetOnceSent(client);
    for (const side of [client, server]) side.on('end', () => failIfReset(side));
    server.on('end', () => server.hasFailed || server.errored || client.end());
    server.on('error', () => resetOnceSent(client));
    client.on('end', () => client.errored || failOnceGone(client));
    server.resume();
    const reader = new Reader(client);
    const send = (bytes: Buffer): Promise<void> =>
      new Promise((resolve, reject) => server.write(bytes, (error) => (error ? reject(error) : resolve())));
    try {
      const isProxy = isAmongHosts(this.target, this.run.policyInput.hosts?.proxies);
      await inspect({ client: reader, send, admit: this.admit }, isProxy);
      if (reader.held.length > 0) server.write(reader.held);
      const end = (): unknown => client.errored || server.end();
      if (client.readableEnded) end();
      else client.on('end', end).pipe(server, { end: false });
    } catch (error) {
      if (client.errored) return;
      server.destroy();
      if (!(error instanceof Refused && error.speaksHttp)) return resetOnceSent(client);
      const head = `HTTP/1.1 403 Refused by planguard\r\nContent-Length: ${Buffer.byteLength(error.line) + 1}`;
      client.resume().end(`${head}\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n${error.line}\n`);
    }
  }

  async open(resolver: Resolver, open: Set<Upstream>, withdrawn?: AbortSignal): Promise<Route> {
    withdrawn?.addEventListener('abort', () => this.ended.abort());
    try {
      const server = this.dial(await this.addresses(resolver), open);
      await Promise.race([once(server, 'connect'), sleep(OUTCOME_MS, undefined, { ref: false })]);
      const serve = (client: Socket): void => void this.carry(client, server);
      return { port: await listenOnce(serve, () => server.destroy()) };
    } catch (error) {
      if (error instanceof Refused) return { errno: EPERM, line: error.line };
      return { errno: Object(constants.errno)[codeOf(error) ?? ''] ?? EHOSTUNREACH };
    }
  }
}
