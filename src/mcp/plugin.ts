// Stops an agent that shows itself only behind a wrapper, if its remote MCP servers would then go unfiltered.
import type { PluginFactory } from '../broker/plugin.ts';
import { programName } from '../trust/names.ts';

export interface LateStart {
  name: string;
  argv: string[];
  env: string[];
  cwd: string;
}

/** `unprepared` are the agents whose servers this run is not set up to filter. */
export const mcpPlugin: PluginFactory<'mcp'> = (host, config) => {
  const mayStart = new Map<string, boolean>();
  return (
    config && {
      beforeExec(_, exec, role) {
        if (role !== 'agent') return undefined;
        const { path, realPath, argv, cwd } = exec.command;
        const name = [path, realPath].map(programName).find((one) => config.unprepared.includes(one));
        if (name === undefined || mayStart.get(name)) return undefined;
        const start = { name, argv, env: exec.env, cwd };
        if (!mayStart.has(name))
          return host.ask('mcp.lateStart', start, (answer) => mayStart.set(name, answer === true));
        const reason = `behind this wrapper, the remote MCP servers of ${name} would not be filtered`;
        const next = `start it with planguard --profile ${name}`;
        return { decision: 'deny', source: 'plugin', rule: 'mcp:server', reason, final: true, next };
      },
    }
  );
};
