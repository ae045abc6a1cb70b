// Joins an MCP client to a server. Every message passes as it is; only a tool call waits for its verdict.
import type { JSONRPCRequest, RequestId } from '@modelcontextprotocol/server';
import { messageOf } from '../runtime/failure.ts';
import { isFresh, LIST_CHANGED, learnMarks, listMarks, type Marks } from './marks.ts';
import {
  answeredId,
  cancelledId,
  envelopeOf,
  isRequest,
  type Judge,
  type Message,
  methodOf,
  protocolError,
  SessionRenewed,
  toolError,
} from './messages.ts';

export interface Peer {
  send(message: Message): Promise<void>;
  onmessage?: (message: Message) => void;
}

const OWN_ID = `planguard-${process.pid}-`;

/** Returns a function that waits until no call is being judged. */
export function relay(client: Peer, server: Peer, judge: Judge): () => Promise<unknown> {
  /** `listing` is the proxy's own request for the list, which the calls that wait for it share. */
  let known: { marks: Marks; listing?: Promise<Marks> } = { marks: new Map() };
  const listRequests = new Set<RequestId>();
  const ownRequests = new Map<RequestId, (result: Record<string, unknown> | undefined) => void>();
  const held = new Map<RequestId, AbortController>();
  const judging = new Set<Promise<void>>();
  let serial = 0;

  const toClient = (message: Message): void => void client.send(message).catch(() => {});

  function forget(): void {
    known = { marks: new Map() };
    listRequests.clear();
  }

  /** After a new session has been opened, a request is sent `again`, once. */
  function toServer(message: Message, again: (() => void) | null = () => toServer(message, null)): void {
    server.send(message).catch((error) => {
      if (error instanceof SessionRenewed) forget();
      if (!isRequest(message)) return;
      if (error instanceof SessionRenewed && again) again();
      else fromServer(protocolError(message.id, `the server did not answer: ${messageOf(error)}`));
    });
  }

  /** A client may call from a list that it kept from earlier, so the proxy can't count on having seen one. */
  async function markOf(tool: string, call: JSONRPCRequest): Promise<boolean | undefined> {
    const state = known;
    if (isFresh(state.marks, tool)) return state.marks.get(tool)?.readOnly;
    const askFor = (cursor: string | undefined) =>
      new Promise((resolve) => {
        const id = OWN_ID + serial++;
        ownRequests.set(id, resolve);
        toServer({ jsonrpc: '2.0', id, method: 'tools/list', params: { cursor, _meta: envelopeOf(call) } });
      });
    state.listing ??= listMarks(askFor).then((marks) => Object.assign(state, { marks, listing: undefined }).marks);
    return (await state.listing).get(tool)?.readOnly;
  }

  /** `allowed` is set for a call that passed in a session that has ended. It is judged again if its mark has changed. */
  async function judgeCall(call: JSONRPCRequest, allowed?: { readOnlyHint: boolean | undefined }): Promise<void> {
    const tool = call.params?.name;
    if (typeof tool !== 'string') return toClient(protocolError(call.id, 'the call names no tool', -32602));
    const withdrawal = new AbortController();
    held.set(call.id, withdrawal);
    const readOnlyHint = await markOf(tool, call);
    const isSettled = allowed && allowed.readOnlyHint === readOnlyHint;
    const refusal = isSettled ? undefined : await judge({ tool, readOnlyHint }, withdrawal.signal);
    held.delete(call.id);
    if (withdrawal.signal.aborted) return;
    if (refusal !== undefined) toClient(toolError(call, refusal));
    else toServer(call, allowed ? null : () => track(judgeCall(call, { readOnlyHint })));
  }

  function track(work: Promise<void>): void {
    judging.add(work);
    void work.finally(() => judging.delete(work));
  }

  function fromServer(message: Message): void {
    const id = answeredId(message);
    const result = 'result' in message ? message.result : undefined;
    if (id !== undefined && ownRequests.has(id)) {
      ownRequests.get(id)?.(result);
      ownRequests.delete(id);
      return;
    }
    if (id !== undefined && listRequests.delete(id)) learnMarks(known.marks, result);
    if (methodOf(message) === LIST_CHANGED) forget();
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
      track(judgeCall(message));
    }
  };
  return () => Promise.all(judging);
}
