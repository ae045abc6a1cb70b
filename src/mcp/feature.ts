import { agentOf } from '../agents/agent.ts';
import { serveRelay } from '../agents/relay.ts';
import type { McpRequest } from '../policy/types.ts';
import { refusalLine, subjectOf } from '../runtime/describe.ts';
import { Failure } from '../runtime/failure.ts';
import type { Untrusted } from '../runtime/protocol.ts';
import type { Feature, Run } from '../runtime/run.ts';
import { plainLine } from '../text/plain.ts';
import type { Servers } from './launch.ts';
import type { ToolCall } from './protocol.ts';
import { serveOffers } from './serve-offers.ts';
import type { Route } from './start.ts';

const MAX_NAME_LENGTH = 1000;

const mcpState = (): { servers?: Servers } => ({});

/** Undefined for a wrapped shell. */
export const serversOf = (run: Run): Servers | undefined => run.stateOf(mcpState).servers;

const isName = (value: unknown): value is string => typeof value === 'string' && value.length <= MAX_NAME_LENGTH;

async function judge(run: Run, call: Untrusted<ToolCall>, closed?: AbortSignal): Promise<{ refusal?: string }> {
  const { server, tool, readOnlyHint: hint } = call;
  if (!isName(server) || !isName(tool)) throw new Failure('a call needs the names of its server and its tool.');
  const request: McpRequest = { kind: 'mcp', server, tool, readOnlyHint: typeof hint === 'boolean' ? hint : undefined };
  const verdict = await run.authorize(request, closed);
  if (verdict.decision === 'allow') return {};
  return { refusal: refusalLine(subjectOf(request, run.workspace), verdict, run.policy.mode.name) };
}

function leftOffLine(name: string): string {
  return `the MCP server ${plainLine(name)} was left off, as this run could not filter it. Start on a terminal to route it.`;
}

function routeOf(servers: Servers | undefined, name: unknown): Route {
  const server = servers?.configured.find((one) => one.name === name);
  if (name !== undefined && !server) throw new Failure(`this run knows no MCP server ${plainLine(String(name))}.`);
  if (server && servers?.leftOff.has(server.name)) throw new Failure(leftOffLine(server.name));
  return { server, cache: servers?.cacheVariables ?? {} };
}

function watchHook(run: Run, { adapter, configured, replaced, reader }: Servers): void {
  if (!adapter?.hook || !reader) return;
  const context = { adapter, hook: adapter.hook, servers: configured, filtered: replaced, env: run.launch.env, reader };
  let identify: ReturnType<typeof import('./hook.ts').hookedCalls> | undefined;
  agentOf(run).onHook('tool', async ({ tool, server }, closed) => {
    const { hookedCalls } = await import('./hook.ts');
    identify ??= hookedCalls(context);
    const call = await identify(tool ?? '', server);
    if (!call) return undefined;
    if (call === 'own') return { allow: true };
    const { refusal } = await judge(run, call, closed);
    return refusal === undefined ? undefined : { deny: refusal };
  });
}

export const mcpFeature: Feature = {
  async prepare(setup) {
    const agent = agentOf(setup);
    if (agent.isShell) return;
    const { prepareServers } = await import('./launch.ts');
    setup.stateOf(mcpState).servers = await prepareServers(setup, agent);
  },

  start(run) {
    const { servers } = run.stateOf(mcpState);
    const judgeCall = (call: Untrusted<ToolCall>, closed: AbortSignal) => judge(run, call, closed);
    run.onInside('mcp.judge', judgeCall);
    run.onControl('mcp.judge', judgeCall);
    run.onInside('mcp.route', ({ name }) => routeOf(servers, name));
    run.onInside('mcp.servers', () => servers?.configured ?? []);
    serveOffers(run);
    run.onBroker('mcp.lateStart', async (start) => (await import('./unprepared.ts')).mayStart(run, start));
    serveRelay(run, 'tools', async (connection) => (await import('./serve.ts')).serveTools(connection));
    if (!servers) return;
    servers.judge = async (call, withdrawn) => (await judge(run, call, withdrawn)).refusal;
    watchHook(run, servers);
  },

  finish: (run) => [...(run.stateOf(mcpState).servers?.leftOff ?? [])].map(leftOffLine),
};
