// Filters an agent's MCP calls over HTTP from inside its process, so that its logins, proxy and certificates stay
// its own. Everything that is not MCP passes untouched.
import { isEventStream, mapEvents } from './events.ts';
import { isFresh, LIST_CHANGED, learnMarks, listMarks, type Marks } from './marks.ts';
import {
  envelopeOf,
  isRecord,
  isRequest,
  type Judge,
  type Message,
  methodOf,
  parseJson,
  toolError,
} from './messages.ts';

interface Watched {
  marks: Marks;
  judge: Judge;
  /** On the older SSE transport, an answer comes on the open stream and never in the reply to a POST. */
  answersOnStream?: boolean;
}

/** Makes the judge for the server at an address. The headers tell apart servers that share one. */
export type JudgeFactory = (url: string, headers: Record<string, string>) => Judge;

const messagesIn = (text: string) => [parseJson(text)].flat().filter(isRecord);

function learn({ marks }: Watched, text: string, mayList: boolean): void {
  for (const { method, result } of text.includes(mayList ? 'tools' : 'list_changed') ? messagesIn(text) : []) {
    if (method === LIST_CHANGED) marks.clear();
    else if (mayList) learnMarks(marks, result);
  }
}

/** The result in the reply to one request. */
async function resultOf(response: Response): Promise<unknown> {
  if (!isEventStream(response)) return messagesIn(await response.text())[0]?.result;
  let answer: Record<string, unknown> | undefined;
  const { body } = mapEvents(response, ({ data }) => {
    answer ??= messagesIn(data).find((message) => !('method' in message));
    return '';
  });
  for await (const _ of body ?? []) if (answer) break;
  return answer?.result;
}

export function watchFetch(judgeFor: JudgeFactory): void {
  const original = globalThis.fetch;
  const servers = new Map<string, Watched>();
  let serial = 0;

  /** Asks for the list as the agent would, with the headers of its call. An ended login or session is the agent's to renew. */
  async function listBefore(call: Message, url: string, init: RequestInit): Promise<Marks | Response> {
    let turnedAway: Response | undefined;
    const _meta = isRequest(call) ? envelopeOf(call) : undefined;
    const isOfCall = ([name]: string[]) => /^(mcp-(name|method|param-.*)|content-length)$/.test(name ?? '');
    const headers = new Headers([...new Headers(init.headers)].filter((header) => !isOfCall(header)));
    if (_meta) headers.set('mcp-method', 'tools/list');
    const marks = await listMarks(async (cursor) => {
      const request = { jsonrpc: '2.0', id: `planguard-${serial++}`, method: 'tools/list', params: { cursor, _meta } };
      const response = await original(url, { ...init, headers, body: JSON.stringify(request) });
      if ([401, 404].includes(response.status)) turnedAway = response;
      return turnedAway ? undefined : resultOf(response);
    });
    return turnedAway ?? marks;
  }

  async function watched(input: string | URL | Request, init: RequestInit, body: unknown): Promise<Response> {
    const url = input instanceof Request ? input.url : String(input);
    const headers = Object.fromEntries(new Headers(init.headers));
    const server = {
      marks: new Map(),
      ...servers.get(url),
      ...(!servers.get(url)?.answersOnStream && { judge: judgeFor(url, headers) }),
    } as Watched;
    servers.set(url, server);

    const messages = [body].flat().filter(isRecord) as Message[];
    for (const call of messages) {
      if (!('method' in call) || call.method !== 'tools/call') continue;
      const tool = String(call.params?.name);
      if (!isFresh(server.marks, tool)) {
        const listed = server.answersOnStream ? [] : await listBefore(call, url, init);
        if (listed instanceof Response) return listed;
        server.marks.delete(tool);
        for (const [name, mark] of listed) server.marks.set(name, mark);
      }
      const readOnlyHint = server.marks.get(tool)?.readOnly;
      const refusal = await server.judge({ tool, readOnlyHint }, init.signal ?? undefined);
      if (refusal === undefined) continue;
      if (server.answersOnStream || !isRequest(call) || messages.length > 1) throw new Error(refusal);
      return Response.json(toolError(call, refusal));
    }

    const response = await original(input, init);
    // The session has ended, and what was said in it.
    if (response.status === 404) server.marks.clear();
    const mayList = body === undefined || messages.some((sent) => methodOf(sent) === 'tools/list');
    if (!isEventStream(response)) {
      if (mayList && body !== undefined && response.status === 200) learn(server, await response.clone().text(), true);
      return response;
    }
    // Any stream of MCP's may say that the list has changed. A request to a model may quote MCP, and is none.
    if (body !== undefined && !messages.some(methodOf)) return response;
    return mapEvents(response, ({ type, data, text }) => {
      if (type !== 'endpoint') learn(server, data, mayList);
      else if (URL.canParse(data, url)) servers.set(new URL(data, url).href, { ...server, answersOnStream: true });
      return text;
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
