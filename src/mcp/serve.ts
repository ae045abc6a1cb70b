// The planning tools as an MCP server. An agent waits for it at every start, and the SDK's server takes 60 ms to load,
// so this answers the few requests of a server with fixed tools itself.
import { once } from 'node:events';
import type { JSONRPCRequest, RequestId } from '@modelcontextprotocol/server';
import { version } from '../../package.json';
import type { Connection } from '../agents/relay.ts';
import { messageOf } from '../runtime/failure.ts';
import { linesOf } from './lines.ts';
import { cancelledId, envelopeOf, isRecord, isRequest, type Message, protocolError, toolError } from './messages.ts';
import { PLAN_TOOLS } from './tools.ts';

/** Clients give up on a silent call, and a review takes as long as the user likes. */
const PROGRESS_INTERVAL_MS = 10_000;
const MAX_MEGABYTES = 4;

/** The revisions that begin with `initialize`, the newest first, and those that name themselves in each request. */
const GREETED = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05', '2024-10-07'];
const ENVELOPED = ['2026-07-28'];
const ERRORS = { method: -32601, parameters: -32602, revision: -32022 };

const serverInfo = { name: 'planguard', version };
const capabilities = { tools: {} };
const tools = PLAN_TOOLS.map(({ name, description, properties, required }) => ({
  name,
  description,
  inputSchema: { type: 'object', properties, required },
  annotations: { readOnlyHint: true, openWorldHint: false },
}));

function resultFor(request: JSONRPCRequest, result: object, lifetime?: object): Message {
  const _meta = { 'io.modelcontextprotocol/serverInfo': serverInfo };
  const revision = envelopeOf(request) && { resultType: 'complete', ...lifetime, _meta };
  return { jsonrpc: '2.0', id: request.id, result: { ...result, ...revision } };
}

function revisionError(request: JSONRPCRequest): Message | undefined {
  const requested = envelopeOf(request)?.['io.modelcontextprotocol/protocolVersion'];
  if (requested === undefined || ENVELOPED.includes(requested as string)) return undefined;
  const data = { supported: ENVELOPED, requested };
  return { jsonrpc: '2.0', id: request.id, error: { code: ERRORS.revision, message: 'unknown revision', data } };
}

function fixedAnswer(request: JSONRPCRequest): Message {
  const uncached = { ttlMs: 0, cacheScope: 'private' };
  switch (request.method) {
    case 'initialize': {
      const protocolVersion = GREETED.find((one) => one === request.params?.protocolVersion) ?? GREETED[0];
      return resultFor(request, { protocolVersion, capabilities, serverInfo });
    }
    case 'server/discover':
      return resultFor(request, { supportedVersions: ENVELOPED, capabilities }, uncached);
    case 'tools/list':
      return resultFor(request, { tools }, uncached);
    case 'ping':
      return resultFor(request, {});
    default:
      return protocolError(request.id, 'Method not found', ERRORS.method);
  }
}

function parse(line: Buffer): Message | undefined {
  try {
    const message: unknown = JSON.parse(line.toString());
    return isRecord(message) && isRecord(Object(message.params)._meta ?? {}) ? (message as Message) : undefined;
  } catch {
    return undefined;
  }
}

/** Serves until the input ends, which withdraws the calls that still wait. */
export async function serveTools({ input, output, closed, call }: Connection): Promise<void> {
  const waiting = new Map<RequestId, AbortController>();
  const send = (message: Message): void => void output.write(`${JSON.stringify(message)}\n`);

  async function callTool(request: JSONRPCRequest): Promise<void> {
    const [{ id }, params] = [request, request.params ?? {}];
    const tool = PLAN_TOOLS.find(({ name }) => name === params.name);
    if (!tool) return send(protocolError(id, `there is no tool ${JSON.stringify(params.name)}`, ERRORS.parameters));
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const report = (): void => {
      if (progressToken === undefined) return;
      const update = { progressToken, progress: ++progress, message: 'Waiting for the user' };
      send({ jsonrpc: '2.0', method: 'notifications/progress', params: update });
    };
    const [timer, withdrawal] = [setInterval(report, PROGRESS_INTERVAL_MS), new AbortController()];
    waiting.get(id)?.abort();
    waiting.set(id, withdrawal);
    const answer = await call(tool.request, Object(params.arguments), withdrawal.signal).then(
      (text) => resultFor(request, { content: [{ type: 'text', text }] }),
      (error) => toolError(request, `planguard: ${messageOf(error)}`),
    );
    clearInterval(timer);
    if (waiting.get(id) === withdrawal) waiting.delete(id);
    if (!withdrawal.signal.aborted) send(answer);
  }

  try {
    for await (const line of linesOf(input, MAX_MEGABYTES)) {
      const message = parse(line);
      if (!message) continue;
      if (isRequest(message)) {
        const refusal = revisionError(message);
        if (!refusal && message.method === 'tools/call') callTool(message).catch(() => output.destroy());
        else send(refusal ?? fixedAnswer(message));
      } else waiting.get(cancelledId(message) as RequestId)?.abort();
      if (output.writableNeedDrain) await once(output, 'drain', { signal: closed });
    }
  } finally {
    for (const withdrawal of waiting.values()) withdrawal.abort();
  }
}
