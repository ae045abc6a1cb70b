// The little of MCP that a filter has to understand.
import type { JSONRPCMessage, JSONRPCRequest, RequestId } from '@modelcontextprotocol/server';

export type Message = JSONRPCMessage;

export interface ToolCall {
  tool: string;
  readOnlyHint: boolean | undefined;
}

/** Resolves to the explanation of a refusal, or to undefined when the call may go on. It never rejects. */
export type Judge = (call: ToolCall, signal?: AbortSignal) => Promise<string | undefined>;

/** A message did not arrive, since the server had ended the session. A new one has been opened. */
export class SessionRenewed extends Error {}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isRequest(message: Message): message is JSONRPCRequest {
  return 'method' in message && 'id' in message;
}

export function methodOf(message: Message): string | undefined {
  return 'method' in message ? message.method : undefined;
}

/** The request that a message answers, if it is an answer. */
export function answeredId(message: Message): RequestId | undefined {
  return 'method' in message ? undefined : message.id;
}

export function cancelledId(message: Message): RequestId | undefined {
  const isCancellation = 'method' in message && message.method === 'notifications/cancelled';
  return isCancellation ? (message.params?.requestId as RequestId) : undefined;
}

/** From protocol revision 2026-07-28 on, every request repeats the version and the client's abilities. */
export function envelopeOf(request: JSONRPCRequest): Record<string, unknown> | undefined {
  const meta = request.params?._meta ?? {};
  if (!('io.modelcontextprotocol/protocolVersion' in meta)) return undefined;
  return Object.fromEntries(Object.entries(meta).filter(([key]) => /\/(protocolVersion|client\w+)$/.test(key)));
}

export function toolsIn(result: unknown): (Record<string, unknown> & { name: string })[] {
  const tools = isRecord(result) && Array.isArray(result.tools) ? result.tools : [];
  return tools.filter((tool) => isRecord(tool) && typeof tool.name === 'string');
}

/** A failed tool result, which the model reads; a protocol error may never reach it. */
export function toolError(request: JSONRPCRequest, text: string): Message {
  const revision = envelopeOf(request) && { resultType: 'complete' };
  return { jsonrpc: '2.0', id: request.id, result: { content: [{ type: 'text', text }], isError: true, ...revision } };
}

export function protocolError(id: RequestId, message: string, code = -32603): Message {
  return { jsonrpc: '2.0', id, error: { code, message } };
}
