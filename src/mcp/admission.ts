// Whether a process that is stopped at its first instruction is really planguard's proxy, running only the code that
// the user configured. The agent chose its arguments, folder and variables, and could have changed them since.
import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import type { PluginHost } from '../broker/plugin.ts';
import { procFolder, readLinkAt, readProc } from '../linux/files.ts';
import { decodeList } from '../linux/names.ts';
import { argvOf } from '../linux/processes.ts';
import { addStartVariables } from '../linux/start-environment.ts';
import { isWithin } from '../policy/paths.ts';
import type { CommandRequest } from '../policy/types.ts';
import { createReach, type Reach } from '../trust/own-files.ts';
import { isSame } from '../trust/started.ts';

/** A server that may start: one of the config's, or one that the user said yes to. */
export interface KnownServer {
  name: string;
  argv: string[];
  env: Record<string, string>;
  /** Folders of its own that it may start in. */
  folders: string[];
}

type Request = Omit<CommandRequest, 'role'>;

function startedAsReviewed(pid: number, request: Request, reach: Reach): boolean {
  const argv = argvOf(pid);
  const program = readLinkAt(procFolder, `${pid}/exe`);
  if (readLinkAt(procFolder, `${pid}/cwd`) !== request.cwd) return false;
  if (request.path === process.execPath) return program === request.realPath && isSame(argv, request.argv);
  // The `planguard` command is a script, which Node opens later by this name.
  const [, interpreter, script = '', ...rest] = argv;
  return (
    program === realpathSync.native('/usr/bin/env') &&
    interpreter === 'node' &&
    !script.split('/').includes('..') &&
    resolve(request.cwd, script) === request.path &&
    (request.path === request.realPath || reach.ownFile(request.path) !== undefined) &&
    isSame(rest, request.argv.slice(1))
  );
}

/** `loaders` matches the variables that can choose what code runs. Each goes back to the config's or the user's value. */
export function admit(pid: number, request: Request, server: KnownServer, loaders: RegExp, host: PluginHost): boolean {
  const { workspace, variables } = host.policyInput.places;
  const { cwd } = request;
  const reach = createReach(host.policy, host.policyInput, cwd);
  const environ = readProc(`${pid}/environ`);
  const isInPlace = [workspace, ...server.folders].some((folder) => isWithin(cwd, folder)) || reach.isOwnPlace(cwd);
  if (!environ || !isInPlace || !startedAsReviewed(pid, request, reach)) return false;

  const changes = new Map<string, string | undefined>();
  for (const [name = '', value = ''] of decodeList(environ).map((entry) => entry.split(/=(.*)/s))) {
    if (!loaders.test(name)) continue;
    const given = server.env[name] ?? variables[name];
    // A version manager on the way to the agent adds to PATH.
    const isSafe = (folder: string): boolean => given?.split(':').includes(folder) || reach.isOwnPlace(folder);
    const wanted = name === 'PATH' ? value.split(':').filter(isSafe).join(':') || '/usr/bin:/bin' : given;
    if (wanted !== value) changes.set(name, wanted);
  }
  return changes.size === 0 || addStartVariables(pid, changes);
}
