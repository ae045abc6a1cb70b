// The launch chain: the shims, runners and wrapper scripts between the wrapped command and the agent.
import { resolve } from 'node:path';
import type { Caller, Exec } from '../broker/plugin.ts';
import type { Role } from '../policy/types.ts';
import { processBirth } from '../runtime/runs.ts';
import type { AgentsConfig } from './config.ts';
import { type ExecView, predatesRun } from './exec-view.ts';
import { asLauncher, identify, isAmong, type Launcher, programName } from './programs.ts';

/** A runner starts only what it was told to. A script may be an agent itself, so most of its children are commands. */
type Link = Launcher['kind'] | 'script';

const MOST_LINKS = 1024;

export function createChain(config: AgentsConfig): (caller: Caller, exec: Exec, view: ExecView) => Role {
  const { launchers } = config.common;
  const links = new Map<number, { birth: string | undefined; link: Link }>();
  /** The programs that a package runner has gone on to. */
  const targets = new Set<string>();

  function linkOf(pid: number): Link | undefined {
    const known = links.get(pid);
    return known && known.birth === processBirth(pid) ? known.link : undefined;
  }

  const isAgentName = (name: string) =>
    targets.has(name) ||
    (config.identity.names.includes(name) && !isAmong(name, launchers.interpreters)) ||
    config.knownAgents.includes(name);

  function launcherOf({ names, argv }: ExecView): Launcher | undefined {
    return names.map((name) => asLauncher(name, argv, launchers)).find(Boolean);
  }

  function joinsFromScript(view: ExecView, cwd: string): boolean {
    if (view.line !== undefined) return false;
    if (view.names.some(isAgentName)) return true;
    const launcher = launcherOf(view);
    if (launcher?.target === undefined) {
      return !launcher && view.kind === 'interpreter' && !view.shebang && predatesRun(view.script ?? '');
    }
    if (launcher.kind === 'packages') return true;
    const rest = view.argv.slice(launcher.target);
    const { names, start } = identify(rest, launchers);
    const runsScript = start > 1 && isAmong(programName(rest[0] ?? ''), launchers.interpreters);
    return names.some(isAgentName) || (runsScript && predatesRun(resolve(cwd, rest[start - 1] ?? '')));
  }

  function nextLink(view: ExecView, from: Link): Link | 'agent' | 'command' {
    if (view.shebang === 'env') return 'commands';
    if (view.kind !== 'shell') return launcherOf(view)?.kind ?? 'agent';
    if (view.script !== undefined) return 'script';
    if (view.line === undefined || from === 'commands') return 'command';
    if (from === 'packages') targets.add(programName(view.line.trim().split(/\s/)[0]?.replace(/["']/g, '') ?? ''));
    return 'script';
  }

  return (caller, { request }, view) => {
    const inPlace = linkOf(caller.pid);
    // planguard's own launcher is the supervisor's child, and has run nothing yet.
    const isFirst = !inPlace && caller.ppid === process.pid && caller.argv[1]?.endsWith('/launcher.cjs');
    const from = inPlace ?? (isFirst ? 'commands' : (linkOf(caller.ppid) ?? 'script'));
    if (!inPlace && from === 'script' && !joinsFromScript(view, request.cwd)) return 'command';
    const link = nextLink(view, from);
    if (link === 'agent' || link === 'command') return link;
    if (links.size >= MOST_LINKS) for (const pid of links.keys()) if (!linkOf(pid)) links.delete(pid);
    links.set(caller.pid, { birth: processBirth(caller.pid), link });
    return 'launcher';
  };
}
