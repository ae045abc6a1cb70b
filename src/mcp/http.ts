// A server on streamable HTTP, or on the older SSE transport, through the SDK's transports.
import { setImmediate } from 'node:timers/promises';
import type { JSONRPCRequest, RequestId, Transport } from '@modelcontextprotocol/client';
import { messageOf } from '../runtime/failure.ts';
import { BATCH_REVISION } from './batches.ts';
import { isEventStream, mapEvents } from './events.ts';
import {
  answeredId,
  cancelledId,
  envelopeOf,
  isRecord,
  isRequest,
  type Message,
  parseJson,
  SessionRenewed,
  toolsIn,
} from './messages.ts';
import type { Peer } from './relay.ts';

export interface Endpoint {
  url: string;
  headers: Record<string, string>;
}

export interface HttpPeer extends Peer {
  /** Waits for the answers that are still to come, for a while, and ends the session. */
  close(): Promise<void>;
}

const NOT_STREAMABLE = [400, 404, 405];
const LAST_ANSWERS_MS = 10_000;
const RENEWAL_ID = `planguard-${process.pid}-session`;

/** The headers in which revision 2026-07-28 repeats the arguments that a tool's schema marks. */
function argumentHeaders(schema: unknown, value: unknown): [string, string][] {
  if (!isRecord(schema) || value === undefined || value === null) return [];
  if (typeof schema['x-mcp-header'] === 'string') {
    const text = String(value);
    const isPlain = /^[!-~]([ -~]*[!-~])?$/.test(text) && !text.startsWith('=?');
    return [
      [`Mcp-Param-${schema['x-mcp-header']}`, isPlain ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`],
    ];
  }
  if (!isRecord(schema.properties) || !isRecord(value)) return [];
  return Object.entries(schema.properties).flatMap(([key, inner]) => argumentHeaders(inner, value[key]));
}

/** The SDK quotes the server's reply and the address, either of which can hold a secret. */
function describe(error: unknown): Error {
  if (error instanceof SessionRenewed) return error;
  const { status, cause } = error as { status?: number; cause?: { code?: string } };
  if (status === 401 || status === 403) return new Error(`HTTP ${status}. Check the server's credentials.`);
  return new Error(
    status ? `HTTP ${status}` : (cause?.code ?? messageOf(error).replace(/\w+:\/\/\S+/g, 'its address')),
  );
}

/** In revision 2025-03-26 an event may hold a batch, which the SDK would drop. */
async function fetchUnbatched(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  if (!isEventStream(response) || new Headers(init?.headers).get('mcp-protocol-version') !== BATCH_REVISION)
    return response;
  return mapEvents(response, ({ data, text }) => {
    const members = parseJson(data);
    if (!Array.isArray(members)) return text;
    const id = /^id:.*/m.exec(text) ?? [];
    return [...members.map((member) => `data: ${JSON.stringify(member)}`), ...id].join('\n\n');
  });
}

export async function httpPeer({ url, headers }: Endpoint): Promise<HttpPeer> {
  const { SSEClientTransport, StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
  const options = { requestInit: { headers } };
  const streamable = new StreamableHTTPClientTransport(new URL(url), { ...options, fetch: fetchUnbatched });
  const open = new Map<RequestId, { request: JSONRPCRequest; stop: AbortController; settle(error?: Error): void }>();
  const answers = new Set<Promise<unknown>>();
  const schemas = new Map<string, unknown>();
  let transport: Transport = streamable;
  /** Separate connections keep no order, so whatever follows the handshake waits for it. */
  let handshake: Promise<unknown> = streamable.start();
  let opening: JSONRPCRequest | undefined;
  let renewal: { ended: string; done: Promise<void> } | undefined;

  function receive(message: Message): void {
    const waiting = open.get(answeredId(message) as RequestId);
    const result = 'result' in message ? message.result : undefined;
    if (waiting?.request.method === 'initialize' && result) transport.setProtocolVersion?.(`${result.protocolVersion}`);
    if (waiting?.request.method === 'tools/list') {
      for (const tool of toolsIn(result)) schemas.set(tool.name, tool.inputSchema);
    }
    const isOwn = answeredId(message) === RENEWAL_ID;
    waiting?.settle(isOwn && !result ? new Error('it refused a new session') : undefined);
    if (!isOwn) peer.onmessage?.(message);
  }

  function request(message: JSONRPCRequest): Promise<void> {
    const { id, params } = message;
    return new Promise<void>((resolve, reject) => {
      const stop = new AbortController();
      const settle = (error?: unknown): void => {
        if (open.delete(id)) error ? reject(error) : resolve();
      };
      open.set(id, { request: message, stop, settle });
      const isModernCall = message.method === 'tools/call' && envelopeOf(message);
      const repeated = isModernCall ? argumentHeaders(schemas.get(params?.name as string), params?.arguments) : [];
      const onRequestStreamEnd = () => settle(new Error('it closed the stream'));
      transport
        .send(message, { requestSignal: stop.signal, headers: Object.fromEntries(repeated), onRequestStreamEnd })
        .catch(settle);
    });
  }

  async function initialize(message: JSONRPCRequest): Promise<void> {
    opening = message;
    try {
      await request(message);
    } catch (error) {
      if (!NOT_STREAMABLE.includes((error as { status: number }).status)) throw error;
      const older = new SSEClientTransport(new URL(url), options);
      older.onmessage = receive;
      await older.start().catch(() => older.close().then(() => Promise.reject(error)));
      transport = older;
      await request(message);
    }
  }

  async function deliver(message: Message): Promise<void> {
    if (isRequest(message)) return message.method === 'initialize' ? initialize(message) : request(message);
    const cancelled = open.get(cancelledId(message) as RequestId);
    cancelled?.settle();
    // From revision 2026-07-28 on, closing the request's stream is the cancellation.
    if (cancelled && envelopeOf(cancelled.request)) cancelled.stop.abort();
    else await transport.send(message);
  }

  /** The client knows of no session, so the proxy repeats its handshake: once, however many messages met the end. */
  function renew(ended: string, first: JSONRPCRequest): Promise<void> {
    if (renewal?.ended !== ended) {
      const done = request({ ...first, id: RENEWAL_ID }).then(() =>
        transport.send({ jsonrpc: '2.0', method: 'notifications/initialized' }),
      );
      renewal = { ended, done };
      handshake = done.catch(() => (renewal = undefined));
    }
    return renewal.done;
  }

  async function deliverInSession(message: Message): Promise<void> {
    const session = streamable.sessionId;
    await deliver(message).catch(async (error) => {
      if (error.status !== 404 || session === undefined || !opening || opening === message) throw error;
      if (session === streamable.sessionId) await renew(session, opening);
      throw new SessionRenewed('it keeps ending the session');
    });
  }

  const peer: HttpPeer = {
    send(message) {
      const sent = handshake.then(() => deliverInSession(message));
      const settled: Promise<unknown> = sent.catch(() => {}).finally(() => answers.delete(settled));
      answers.add(settled);
      if ('method' in message && /^(notifications\/)?initialized?$/.test(message.method)) handshake = settled;
      return sent.catch((error) => Promise.reject(describe(error)));
    },
    async close() {
      const finish = async (): Promise<void> => {
        // A request that met the end of a session is sent again just after it has failed.
        while (answers.size > 0) await Promise.all(answers).then(() => setImmediate());
        await streamable.terminateSession().catch(() => {});
      };
      await Promise.race([finish(), new Promise((resolve) => setTimeout(resolve, LAST_ANSWERS_MS).unref())]);
      await transport.close();
    },
  };
  streamable.onmessage = receive;
  return peer;
}
