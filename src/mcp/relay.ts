// Joins an MCP client to a server. Every message passes as it is; only a tool call waits for its verdict.
import type { JSONRPCRequest, RequestId } from '@modelcontextprotocol/server';
import { messageOf } from '../runtime/failure.ts';
import {
  answeredId,
  cancelledId,
  envelopeOf,
  type Hints,
  isRequest,
  type Judge,
  learnHints,
  type Message,
  methodOf,
  protocolError,
  toolError,
} from './messages.ts';

export interface Peer {
  send(message: Message): Promise<void>;
  onmessage?: (message: Message) => void;
}

const MAX_LIST_PAGES = 1000;
const OWN_ID = `planguard-${process.pid}-`;

/** Returns a function that waits until no call is being judged. */
export function relay(client: Peer, server: Peer, judge: Judge): () => Promise<unknown> {
  let hints: Hints = new Map();
  const listRequests = new Set<RequestId>();
  const ownRequests = new Map<RequestId, (result: Record<string, unknown> | undefined) => void>();
  const held = new Map<RequestId, AbortController>();
  const judging = new Set<Promise<void>>();
  let serial = 0;

  const toClient = (message: Message): void => void client.send(message).catch(() => {});

  function toServer(message: Message): void {
    server.send(message).catch((error) => {
      if (isRequest(message)) fromServer(protocolError(message.id, `the server did not answer: ${messageOf(error)}`));
    });
  }

  /** A client may call from a list that it kept from earlier, so the proxy can't count on having seen one. */
  async function listTools(call: JSONRPCRequest): Promise<void> {
    let cursor: unknown;
    for (let page = 0; page < MAX_LIST_PAGES; page++) {
      const id = OWN_ID + serial++;
      const result = await new Promise<Record<string, unknown> | undefined>((resolve) => {
        ownRequests.set(id, resolve);
        toServer({ jsonrpc: '2.0', id, method: 'tools/list', params: { cursor, _meta: envelopeOf(call) } });
      });
      learnHints(hints, result);
      cursor = result?.nextCursor;
      if (!cursor) return;
    }
  }

  async function judgeCall(call: JSONRPCRequest): Promise<void> {
    const tool = call.params?.name;
    if (typeof tool !== 'string') return toClient(protocolError(call.id, 'the call names no tool', -32602));
    const withdrawal = new AbortController();
    held.set(call.id, withdrawal);
    if (!hints.has(tool)) await listTools(call);
    const refusal = await judge({ tool, readOnlyHint: hints.get(tool) }, withdrawal.signal);
    held.delete(call.id);
    if (withdrawal.signal.aborted) return;
    if (refusal === undefined) toServer(call);
    else toClient(toolError(call, refusal));
  }

  function fromServer(message: Message): void {
    const id = answeredId(message);
    const result = 'result' in message ? message.result : undefined;
    if (id !== undefined && ownRequests.has(id)) {
      ownRequests.get(id)?.(result);
      ownRequests.delete(id);
      return;
    }
    if (id !== undefined && listRequests.delete(id)) learnHints(hints, result);
    if (methodOf(message) === 'notifications/tools/list_changed') hints = new Map();
    toClient(message);
  }

  server.onmessage = fromServer;
  client.onmessage = (message) => {
    const method = methodOf(message);
    const withdrawal = held.get(cancelledId(message) as RequestId);
    if (withdrawal) withdrawal.abort();
    else if (method !== 'tools/call') {
      if (method === 'tools/list' && isRequest(message)) listRequests.add(message.id);
      toServer(message);
    } else if (isRequest(message)) {
      // A call with no id could not be told of a refusal, so it is dropped.
      const work = judgeCall(message).finally(() => judging.delete(work));
      judging.add(work);
    }
  };
  return () => Promise.all(judging);
}
