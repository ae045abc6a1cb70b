// Filters an agent's MCP calls over HTTP from inside its process, so that its logins, proxy and certificates stay
// its own. Everything that is not MCP passes untouched.
import { type Hints, isRecord, isRequest, type Judge, learnHints, type Message, toolError } from './messages.ts';

interface Watched {
  hints: Hints;
  judge: Judge;
  /** On the older SSE transport, an answer comes on the open stream and never in the reply to a POST. */
  answersOnStream?: boolean;
}

/** Makes the judge for the server at an address. The headers tell apart servers that share one. */
export type JudgeFactory = (url: string, headers: Record<string, string>) => Judge;

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Lets `onEvent` see each event of a stream before the reader does. */
function tapEvents(response: Response, onEvent: (type: string | undefined, data: string) => void): Response {
  const decoder = new TextDecoder();
  let pending = '';
  const tap = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      const text = decoder.decode(chunk, { stream: true });
      pending += text;
      const events = text.includes('\n') ? pending.split(/\r?\n\r?\n/) : [pending];
      pending = events.pop() as string;
      for (const event of events) {
        const data = [...event.matchAll(/(?:^|\n)data: ?([^\r\n]*)/g)].map(([, line]) => line).join('\n');
        onEvent(/^event: ?(.*)/m.exec(event)?.[1], data);
      }
      controller.enqueue(chunk);
    },
  });
  const tapped = new Response(response.body?.pipeThrough(tap), response);
  return Object.defineProperties(tapped, { url: { value: response.url }, redirected: { value: response.redirected } });
}

function learn(server: Watched, text: string): void {
  const message = text.includes('tools') ? parseJson(text) : undefined;
  if (isRecord(message)) learnHints(server.hints, message.result);
}

export function watchFetch(judgeFor: JudgeFactory): void {
  const original = globalThis.fetch;
  const servers = new Map<string, Watched>();

  async function watched(input: string | URL | Request, init: RequestInit, body: unknown): Promise<Response> {
    const url = input instanceof Request ? input.url : String(input);
    const headers = Object.fromEntries(new Headers(init.headers));
    const server = {
      hints: new Map(),
      ...servers.get(url),
      ...(!servers.get(url)?.answersOnStream && { judge: judgeFor(url, headers) }),
    } as Watched;
    servers.set(url, server);

    const messages = [body].flat().filter(isRecord) as Message[];
    for (const call of messages) {
      if (!('method' in call) || call.method !== 'tools/call') continue;
      const tool = String(call.params?.name);
      const refusal = await server.judge({ tool, readOnlyHint: server.hints.get(tool) }, init.signal ?? undefined);
      if (refusal === undefined) continue;
      if (server.answersOnStream || !isRequest(call) || messages.length > 1) throw new Error(refusal);
      return Response.json(toolError(call, refusal));
    }

    const response = await original(input, init);
    const mayList = body === undefined || messages.some((sent) => 'method' in sent && sent.method === 'tools/list');
    if (!mayList || response.status !== 200) return response;
    if (!response.headers.get('content-type')?.includes('text/event-stream')) {
      if (body !== undefined) learn(server, await response.clone().text());
      return response;
    }
    return tapEvents(response, (type, data) => {
      if (type !== 'endpoint') return learn(server, data);
      if (URL.canParse(data, url)) servers.set(new URL(data, url).href, { ...server, answersOnStream: true });
    });
  }

  const fetch = (input: string | URL | Request, init?: RequestInit): Promise<Response> => {
    if (typeof init?.body === 'string') {
      const body = init.body.includes('"jsonrpc"') ? parseJson(init.body) : undefined;
      if (body !== undefined) return watched(input, init, body);
    } else if (init?.headers && !init.body && new Headers(init.headers).get('accept')?.includes('text/event-stream')) {
      return watched(input, init, undefined);
    }
    return original(input, init);
  };
  globalThis.fetch = Object.assign(fetch, original);
}
