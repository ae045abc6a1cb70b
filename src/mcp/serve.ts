// `planguard mcp serve`: the planning tools, as an MCP server on stdin and stdout.
import { ProtocolError, ProtocolErrorCode, Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { version } from '../../package.json';
import { callFromInside } from '../runtime/channel.ts';
import { messageOf } from '../runtime/failure.ts';
import { PLAN_TOOLS } from './tools.ts';

/** Clients give up on a silent call, and a review takes as long as the user likes. */
const PROGRESS_INTERVAL_MS = 10_000;

const TOOL_LIST = PLAN_TOOLS.map(({ name, description, properties, required }) => ({
  name,
  description,
  inputSchema: { type: 'object' as const, properties, required },
  annotations: { readOnlyHint: true, openWorldHint: false },
}));

function createServer(): Server {
  const server = new Server({ name: 'planguard', version }, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', () => ({ tools: TOOL_LIST }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    const tool = PLAN_TOOLS.find(({ name }) => name === params.name);
    if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `there is no tool ${params.name}`);
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const report = (): void => {
      if (progressToken === undefined) return;
      const update = { progressToken, progress: ++progress, message: 'Waiting for the user' };
      mcpReq.notify({ method: 'notifications/progress', params: update }).catch(() => {});
    };
    const timer = setInterval(report, PROGRESS_INTERVAL_MS);
    try {
      const text = await callFromInside<string>(tool.request, params.arguments ?? {}, mcpReq.signal);
      return { content: [{ type: 'text', text }] };
    } catch (error) {
      return { content: [{ type: 'text', text: `planguard: ${messageOf(error)}` }], isError: true };
    } finally {
      clearInterval(timer);
    }
  });
  return server;
}

export function serve(): void {
  serveStdio(createServer);
}
