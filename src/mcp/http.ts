// A server on streamable HTTP, or on the older SSE transport, through the SDK's transports.
import type { JSONRPCRequest, RequestId, Transport } from '@modelcontextprotocol/client';
import { messageOf } from '../runtime/failure.ts';
import { answeredId, cancelledId, envelopeOf, isRecord, isRequest, type Message, toolsIn } from './messages.ts';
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
  const { status, cause } = error as { status?: number; cause?: { code?: string } };
  if (status === 401 || status === 403) return new Error(`HTTP ${status}. Check the server's credentials.`);
  return new Error(
    status ? `HTTP ${status}` : (cause?.code ?? messageOf(error).replace(/\w+:\/\/\S+/g, 'its address')),
  );
}

export async function httpPeer({ url, headers }: Endpoint): Promise<HttpPeer> {
  const { SSEClientTransport, StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
  const options = { requestInit: { headers } };
  const streamable = new StreamableHTTPClientTransport(new URL(url), options);
  const open = new Map<RequestId, { request: JSONRPCRequest; stop: AbortController; settle(error?: Error): void }>();
  const answers = new Set<Promise<void>>();
  const schemas = new Map<string, unknown>();
  let transport: Transport = streamable;
  /** Separate connections keep no order, so whatever follows the handshake waits for it. */
  let handshake: Promise<unknown> = streamable.start();

  function receive(message: Message): void {
    const waiting = open.get(answeredId(message) as RequestId);
    const result = 'result' in message ? message.result : undefined;
    if (waiting?.request.method === 'initialize' && result) transport.setProtocolVersion?.(`${result.protocolVersion}`);
    if (waiting?.request.method === 'tools/list') {
      for (const tool of toolsIn(result)) schemas.set(tool.name, tool.inputSchema);
    }
    waiting?.settle();
    peer.onmessage?.(message);
  }

  function request(message: JSONRPCRequest): Promise<void> {
    const { id, params } = message;
    const answer = new Promise<void>((resolve, reject) => {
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
    answers.add(answer);
    return answer.finally(() => answers.delete(answer));
  }

  async function initialize(message: JSONRPCRequest): Promise<void> {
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

  const peer: HttpPeer = {
    send(message) {
      const sent = handshake.then(() => deliver(message));
      if ('method' in message && /^(notifications\/)?initialized?$/.test(message.method)) {
        handshake = sent.catch(() => {});
      }
      return sent.catch((error) => Promise.reject(describe(error)));
    },
    async close() {
      const finish = async (): Promise<void> => {
        await handshake;
        await Promise.allSettled(answers);
        await streamable.terminateSession().catch(() => {});
      };
      await Promise.race([finish(), new Promise((resolve) => setTimeout(resolve, LAST_ANSWERS_MS).unref())]);
      await transport.close();
    },
  };
  streamable.onmessage = receive;
  return peer;
}
