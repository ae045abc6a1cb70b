// Judges the MCP calls that pass no proxy, from the agent's before-tool hook. The agent talks to these servers
// itself, and so keeps its logins. A hook is told no annotations, so planguard asks the server for its tool list.
import type { Adapter } from './adapter.ts';
import { type ConfiguredServer, type Environment, endpointOf } from './expand.ts';
import type { Endpoint } from './http.ts';
import type { Reader } from './lookup.ts';
import { isFresh, listMarks, type Marks } from './marks.ts';
import { isRecord, type ToolCall } from './messages.ts';
import { TOOLS_SERVER } from './program.ts';

const LIST_TIMEOUT_MS = 10_000;
/** No notice of a change arrives here, so even a list with no `ttlMs` is asked for again. */
const LIST_LIFE_MS = 600_000;
/** How soon a list that lacks a tool is asked for again. */
const RETRY_MS = 30_000;

export interface HookContext {
  adapter: Adapter;
  hook: NonNullable<Adapter['hook']>;
  servers: ConfiguredServer[];
  /** Servers whose calls are judged elsewhere. */
  filtered: Set<string>;
  env: Environment;
  /** Reads the files anew: a token is refreshed during a run. */
  reader(): Reader;
}

async function listTools({ url, headers }: Endpoint): Promise<Marks> {
  const sdk = await import('@modelcontextprotocol/client');
  let marks: Marks = new Map();
  const signal = AbortSignal.timeout(LIST_TIMEOUT_MS);
  const expiry = new Promise<void>((resolve) => signal.addEventListener('abort', () => resolve()));
  for (const Transport of [sdk.StreamableHTTPClientTransport, sdk.SSEClientTransport]) {
    // A server on the older transport may never answer a probe for the newer protocol.
    const mode = Transport === sdk.SSEClientTransport ? 'legacy' : 'auto';
    const client = new sdk.Client({ name: 'planguard', version: '1' }, { versionNegotiation: { mode } });
    const list = async (): Promise<void> => {
      const transport = new Transport(new URL(url), { requestInit: { headers } });
      await client.connect(transport, { signal });
      marks = await listMarks((cursor) => client.request({ method: 'tools/list', params: { cursor } }, { signal }));
      if ('terminateSession' in transport) await transport.terminateSession();
    };
    await Promise.race([list().catch(() => {}), expiry]);
    await client.close().catch(() => {});
    if (marks.size > 0 || signal.aborted) break;
  }
  return marks;
}

/**
 * Turns the agent's name for a tool into a call to judge, or undefined when it needs no judging here. `own` stands
 * for a planning tool: it only asks the user, so the agent need not ask first.
 */
export function hookedCalls({ adapter, hook, servers, filtered, env, reader }: HookContext) {
  const { tool: template, unsafe_characters, token } = hook;
  const safe = (name: string): string => name.replace(new RegExp(unsafe_characters, 'g'), '_');
  const [prefix = '', separator = ''] = template.split(/\{\w+\}/);
  const lists = new Map<string, { marks: Promise<Marks>; time: number }>();

  /** The agent's own token goes only to the address that the agent holds it for. */
  function withLogin({ url, headers }: Endpoint): Endpoint {
    const login = reader()
      .find(token)
      .map(({ value }) => value)
      .filter(isRecord)
      .find((entry) => entry[token.url] === url && entry[token.token]);
    const hasOwn = Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');
    return { url, headers: login && !hasOwn ? { ...headers, Authorization: `Bearer ${login[token.token]}` } : headers };
  }

  async function marksOf(server: ConfiguredServer, namesIn: (marks: Marks) => string[]): Promise<Marks> {
    const earlier = lists.get(server.name);
    if (earlier) {
      const marks = await earlier.marks;
      const names = namesIn(marks);
      const isRecent = Date.now() - earlier.time < (names.length > 0 ? LIST_LIFE_MS : RETRY_MS);
      if (isRecent && names.every((name) => isFresh(marks, name))) return marks;
    }
    const marks = listTools(withLogin(endpointOf(server, env)));
    lists.set(server.name, { marks, time: Date.now() });
    return marks;
  }

  return async (
    fullName: string,
    given: string | undefined,
  ): Promise<(ToolCall & { server: string }) | 'own' | undefined> => {
    if (!fullName.startsWith(prefix)) return undefined;
    const rest = fullName.slice(prefix.length);
    const names = given === undefined ? [...filtered, ...servers.map(({ name }) => name)] : [given];
    const fitting = [...new Set(names)].filter((name) => rest.startsWith(safe(name) + separator));
    const tool = rest.slice((fitting[0] ? safe(fitting[0]).length : rest.indexOf(separator)) + separator.length);
    // `a__b__c` may be a tool of `a` or of `a__b`. Taking it for a filtered server's would let it through unjudged.
    const isCertain = given !== undefined || (fitting.length === 1 && !tool.includes(separator));
    const server = given ?? fitting[0] ?? (rest.split(separator)[0] as string);
    if (isCertain && filtered.has(server))
      return server === TOOLS_SERVER && !servers.some(({ name }) => name === server) ? 'own' : undefined;
    if (adapter.reading_tools?.includes(`${server}/${tool}`)) return { server, tool, readOnlyHint: true };

    const configured = fitting.length === 1 && servers.find(({ name, url }) => name === server && url !== undefined);
    const namesIn = (marks: Marks): string[] => [...marks.keys()].filter((name) => safe(name) === safe(tool));
    const marks: Marks = configured ? await marksOf(configured, namesIn) : new Map();
    const [real, other] = namesIn(marks);
    const isKnown = real !== undefined && other === undefined;
    return { server, tool: isKnown ? real : tool, readOnlyHint: isKnown ? marks.get(real)?.readOnly : undefined };
  };
}
