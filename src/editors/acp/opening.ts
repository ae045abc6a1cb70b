// A request that opens a session: its folder must be the run's, and its MCP servers go through the filter.
import { isAbsolute, join, relative } from 'node:path';
import type { EnvVariable, McpServerStdio } from '@agentclientprotocol/sdk';
import { agentOf } from '../../agents/agent.ts';
import { type Document, isTable, mergeDocuments } from '../../agents/documents.ts';
import { type HandedServer, routeHandedServers } from '../../mcp/handed.ts';
import { isWithin } from '../../policy/paths.ts';
import { Failure } from '../../runtime/failure.ts';
import { resolveExisting } from '../../runtime/places.ts';
import type { Run } from '../../runtime/run.ts';
import { workspaceAround } from '../../runtime/workspace.ts';
import { plainLine } from '../../text/plain.ts';

/** Where the agent is to work, which under `--propose` and `--worktree` is the copy. */
function folderFor({ workspace, options, policyInput }: Run, cwd: unknown): string {
  if (typeof cwd !== 'string' || !isAbsolute(cwd)) throw new Failure('a session needs an absolute path as its cwd.');
  const [real, tree] = [resolveExisting(cwd), policyInput.places.workspace];
  if (tree !== workspace && isWithin(real, tree)) return cwd;
  if (options.workspace === undefined ? workspaceAround(real) !== workspace : !isWithin(real, workspace)) {
    throw new Failure(
      plainLine(
        `this run guards ${workspace}, and the session is for ${cwd}. Have the editor start planguard in that ` +
          'folder, as it does when the folder has a window of its own, or give planguard --workspace.',
      ),
    );
  }
  return tree === workspace ? cwd : join(tree, relative(workspace, real));
}

function tableOf(pairs: unknown): Record<string, string> {
  const list: Partial<EnvVariable>[] = Array.isArray(pairs) ? pairs.filter(isTable) : [];
  return Object.fromEntries(list.map(({ name, value }) => [String(name), String(value)]));
}

/** Undefined for a kind that the editor itself would serve, or that is unknown. */
function serverOf({ type = 'stdio', name, command, args, env, url, headers }: Document): HandedServer | undefined {
  const common = { name: String(name), env: tableOf(env), headers: tableOf(headers) };
  if (type === 'stdio' && typeof command === 'string')
    return { ...common, argv: [command, ...(Array.isArray(args) ? args.map(String) : [])] };
  return (type === 'http' || type === 'sse') && typeof url === 'string' ? { ...common, url } : undefined;
}

export async function guardedOpening(run: Run, params: Document, version: number): Promise<Document> {
  const cwd = folderFor(run, params.cwd);
  const given = (Array.isArray(params.mcpServers) ? params.mcpServers : []).filter(isTable);
  const routed = await routeHandedServers(
    run,
    given.flatMap((entry) => serverOf(entry) ?? []),
  );
  for (const { name } of given) {
    if (!routed.has(String(name)))
      run.ui.notify(`the editor's MCP server ${name} was left off, as it can't be filtered`);
  }
  const mcpServers = [...routed].map(
    ([name, [command = '', ...args]]): McpServerStdio => ({
      ...(version >= 2 && { type: 'stdio' }),
      name,
      command,
      args,
      env: [],
    }),
  );
  return { ...mergeDocuments(params, agentOf(run).sessionSettings()), cwd, mcpServers };
}
