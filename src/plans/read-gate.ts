// In a gated run, an existing file changes only if the agent has read it as it is now. Runs in the broker's thread.
import { lstatSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Caller, Change, Plugin, PluginHost, Veto } from '../broker/plugin.ts';
import { identityOf, isFolder, O, procFolder, statusAt, typeOf } from '../linux/files.ts';
import { fsPath } from '../linux/names.ts';
import { statOf } from '../linux/processes.ts';
import { lazy } from '../policy/lazy.ts';
import { isBelow, isWithin } from '../policy/paths.ts';
import { buildOutputMatcher, gitPartOf } from '../policy/scope.ts';
import { plainLine } from '../text/plain.ts';
import { isShell } from '../trust/runtimes.ts';
import { openPaths } from './processes.ts';

export interface ReadGateConfig {
  /** Programs that show a file, and for some the pattern of an argument that makes them edit it instead. */
  viewers: string[];
  editing: Record<string, string>;
  /** Whether what the agent's own process opens counts as read, after a pause. */
  countsOwnReads: boolean;
  /** If given, only what is opened by a thread whose name matches. */
  toolThreads?: string;
}

/** What the agent knows of a file. */
interface Knowledge {
  fingerprint: string | undefined;
  /** The command line that read it. Its own edits were written before the model saw the file. */
  line?: symbol;
  /** When a read by the agent's own process starts to count. */
  from?: number;
}

/** An edit tool reads and writes within this time. A model takes longer to answer. */
const EDIT_TOOL_MS = 300;
/** An agent that opens more files than this, with no such pause between them, is searching or indexing. */
const MAX_READ_AT_ONCE = 8;

function fingerprintOf(path: string): string | undefined {
  const status = lstatSync(fsPath(path), { bigint: true, throwIfNoEntry: false });
  return status?.isFile() ? `${status.ino} ${status.size} ${status.mtimeNs}` : undefined;
}

function filesBelow(folder: string): string[] {
  return readdirSync(fsPath(folder), { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesBelow(path) : entry.isFile() ? [path] : [];
  });
}

/** Whether a viewer's output was redirected into a file, where the model does not see it. */
function printsToFile({ pid, ppid }: Caller): boolean {
  const stream = (owner: number, fd: number) => statusAt(procFolder, `${owner}/fd/${fd}`, 0);
  const output = stream(pid, 1);
  if (!output || typeOf(output) !== O.S_IFREG) return false;
  return ![stream(pid, 2), stream(ppid, 1)].some((usual) => usual && identityOf(usual) === identityOf(output));
}

export function createReadGate(host: PluginHost, config: ReadGateConfig): Plugin {
  const known = new Map<string, Knowledge>();
  /** Files that the run has opened for writing, with the process that did. */
  const writing = new Map<string, number>();
  const { workspace, gitFolders } = host.policyInput.places;
  const lockfiles = new Set(host.policyInput.rules.lockfiles.flatMap(([, names]) => names));
  const outputMatcher = () => lazy(() => buildOutputMatcher(host.policyInput.scope.plan));
  let burst = { paths: new Set<string>(), since: 0, until: 0 };
  let isOutput = outputMatcher();

  const isGated = (path: string): boolean =>
    isBelow(path, workspace) &&
    !isWithin(path, `${workspace}/.planguard`) &&
    !gitPartOf(path, gitFolders) &&
    !lockfiles.has(basename(path)) &&
    !isOutput()(path);

  const lineOf = (pid: number) => host.processes.nearest(pid, ({ commandLine }) => commandLine)?.record.commandLine;

  function isViewer({ argv: [program = '', ...words] }: Caller): boolean {
    const name = basename(program);
    const editing = config.editing[name];
    return config.viewers.includes(name) && !(editing && words.some((word) => new RegExp(editing).test(word)));
  }

  function isAgentsOwn({ role, program, tid }: Caller): boolean {
    // An agent that is a shell script can't be told from a launcher.
    const isAgent = role === 'agent' || (role === 'launcher' && isShell(program));
    const { countsOwnReads, toolThreads } = config;
    return isAgent && countsOwnReads && (!toolThreads || new RegExp(toolThreads).test(statOf(tid)?.name ?? ''));
  }

  /** An earlier read of the same content stands, unless it was the agent's own and has yet to count. */
  function learn(path: string, how: Omit<Knowledge, 'fingerprint'>): void {
    const [fingerprint, earlier] = [fingerprintOf(path), known.get(path)];
    const isFirmer = earlier?.from !== undefined && how.from === undefined;
    if (earlier?.fingerprint !== fingerprint || isFirmer) known.set(path, { fingerprint, ...how });
  }

  function noteOwnRead(path: string): void {
    const now = performance.now();
    if (now > burst.until) burst = { paths: new Set(), since: now, until: 0 };
    burst.until = now + EDIT_TOOL_MS;
    if (burst.paths.size > MAX_READ_AT_ONCE) return;
    burst.paths.add(path);
    learn(path, { from: burst.until });
    if (burst.paths.size <= MAX_READ_AT_ONCE) return;
    for (const passed of burst.paths) {
      if ((known.get(passed)?.from ?? 0) >= burst.since + EDIT_TOOL_MS) known.delete(passed);
    }
  }

  function settle(): number {
    const open = new Map([...new Set(writing.values())].map((pid) => [pid, openPaths(pid)]));
    for (const [path, pid] of writing) {
      if (open.get(pid)?.has(path)) continue;
      writing.delete(path);
      known.set(path, { fingerprint: fingerprintOf(path) });
    }
    return writing.size;
  }

  function obstacle(caller: Caller, path: string): string | undefined {
    if (writing.has(path) || !isGated(path)) return undefined;
    const knowledge = known.get(path);
    const isToolsOwn = knowledge?.from !== undefined && performance.now() < knowledge.from;
    if (isToolsOwn) known.delete(path);
    if (!knowledge || isToolsOwn) return 'has not read it';
    if (knowledge.fingerprint !== fingerprintOf(path)) return 'read it before its last change';
    return knowledge.line && knowledge.line === lineOf(caller.pid) ? 'reads it only in this same command' : undefined;
  }

  function filesOf({ path, status, operation }: Change): string[] {
    if (isFolder(status)) return operation === 'rename-from' && isGated(path) ? filesBelow(path) : [];
    return typeOf(status) === O.S_IFREG ? [path] : [];
  }

  return {
    afterExec() {
      if (writing.size > 0) settle();
    },
    onRead(caller, path) {
      if (writing.has(path) || !isGated(path)) return;
      if (isAgentsOwn(caller)) noteOwnRead(path);
      else if (isViewer(caller) && !printsToFile(caller)) learn(path, { line: lineOf(caller.pid) });
    },
    beforeChange(caller, changes): Veto | undefined {
      for (const path of changes.flatMap(filesOf)) {
        const why = obstacle(caller, path);
        if (!why) continue;
        const file = path.slice(workspace.length + 1);
        const reason = `a gated run changes only what the agent has read, and it ${why}`;
        return {
          decision: 'deny',
          source: 'plugin',
          rule: 'gate:read-first',
          reason,
          final: true,
          next: `Read ${plainLine(file)} first, then try again.`,
        };
      }
      return undefined;
    },
    afterChange({ pid }, changes) {
      for (const { path, operation, other = '' } of changes.filter((change) => isGated(change.path))) {
        if (operation === 'open' || operation === 'truncate' || (operation === 'rename-to' && writing.has(other))) {
          writing.set(path, pid);
          host.tell('plans.writing');
        } else if (operation === 'unlink') known.delete(path);
        else if (operation !== 'link') {
          const isTree = operation === 'rename-to' && lstatSync(fsPath(path), { throwIfNoEntry: false })?.isDirectory();
          for (const file of isTree ? filesBelow(path) : [path]) known.set(file, { fingerprint: fingerprintOf(file) });
        }
      }
    },
    policyChanged() {
      isOutput = outputMatcher();
    },
    services: {
      'plans.settle': settle,
      'plans.read'(path: string) {
        if (isGated(path)) known.set(path, { fingerprint: fingerprintOf(path) });
      },
    },
  };
}
