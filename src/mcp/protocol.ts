import type { McpRequest } from '../policy/types.ts';
import type { ConfiguredServer } from './expand.ts';
import type { LateStart } from './plugin.ts';
import type { Route } from './start.ts';

export type ToolCall = Omit<McpRequest, 'kind'>;

declare module '../runtime/protocol.ts' {
  interface PluginConfigs {
    mcp: { unprepared: string[] };
  }
  interface BrokerAsks {
    'mcp.lateStart'(start: LateStart): boolean;
  }
  interface ControlRequests {
    'mcp.judge'(call: ToolCall): { refusal?: string };
  }
  interface InsideRequests {
    'mcp.judge'(call: ToolCall): { refusal?: string };
    'mcp.route'(server: { name?: string }): Route;
    'mcp.servers'(): ConfiguredServer[];
  }
}
