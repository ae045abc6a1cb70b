// Changing the policy. The new one is reported only when no process can write through anything that it got under
// the old one and could not get now. Those that could are paused, and go on when a later policy allows it.
import {
  close,
  hasNoWriter,
  identityOf,
  listProc,
  O,
  openFolderWithoutLinks,
  pathThrough,
  readProcText,
  statusAt,
  typeOf,
} from '../linux/files.ts';
import { isRunning, statOf, visitNewProcesses } from '../linux/processes.ts';
import { detach, hasStopped, seize } from '../linux/ptrace.ts';
import { NR, SIGNAL, sleep, syscall } from '../linux/system.ts';
import { folderOf, nameOf } from '../policy/paths.ts';
import { createPolicy } from '../policy/policy.ts';
import type { Role } from '../policy/types.ts';
import { plainLine } from '../text/plain.ts';
import type { Broker } from './broker.ts';
import { Thread } from './caller.ts';
import { type Held, Inspection } from './holdings.ts';
import type { Caller } from './plugin.ts';
import type { BarrierResult, Holder, PolicyUpdate } from './protocol.ts';

const STOP_TIMEOUT_MS = 5000;
const MAX_NAMED = 4;
const CLONE_VFORK = 0x4000;

const anyone = (role: Role): Caller => ({ tid: 0, pid: 0, ppid: 0, role, program: '', argv: [] });

/** The short way, which stops no one: all that the broker handed out is closed again, or still allowed. */
function isProvenClear({ ledger, sockets, paused, sharedObjects }: Broker, inspection: Inspection): boolean {
  if (paused.size > 0 || !ledger.opened || sharedObjects.usedOutsideMemory) return false;
  for (const destination of [...sockets.destinations.values()].flat())
    if (!inspection.mayReach(anyone(destination.role), destination)) return false;
  for (const [path, { identity, role }] of ledger.opened) {
    // Not through a link: the folder may have moved, and left one in its place.
    const folder = openFolderWithoutLinks(folderOf(path));
    if (folder < 0) return false;
    try {
      const status = statusAt(folder, nameOf(path));
      if (!status || identityOf(status) !== identity) return false;
      if (inspection.mayWrite(anyone(role), path, status)) continue;
      if (typeOf(status) !== O.S_IFREG || !hasNoWriter(`${pathThrough(folder)}/${nameOf(path)}`)) return false;
      ledger.opened.delete(path);
    } finally {
      close(folder);
    }
  }
  return true;
}

/** The parent of a vfork can't stop until its child has gone on, and can't run until then either. */
function waitsForChild(tid: number): boolean {
  const [number, flags] = (readProcText(`${tid}/syscall`) ?? '').split(' ').map(Number);
  return number === NR.vfork ? number >= 0 : number === NR.clone && ((flags ?? 0) & CLONE_VFORK) !== 0;
}

function hasEnded(tid: number): boolean {
  return 'ZX'.includes(statOf(tid)?.state ?? 'X');
}

/** Stops every thread of the run. Returns them by process, and a process that would not stop, if there is one. */
function stopAll(
  broker: Broker,
  isParked: (tid: number) => boolean,
): { threads: Map<number, number[]>; stuck?: number } {
  const threads = new Map<number, number[]>();
  const seen = new Set<number>();
  const deadline = performance.now() + STOP_TIMEOUT_MS;
  let moving: [pid: number, tid: number][] = [];
  let stuck: number | undefined;
  const seizeNew = (pid: number): void => {
    const known = threads.get(pid) ?? [];
    threads.set(pid, known);
    for (const tid of listProc(`${pid}/task`) ?? []) {
      if (known.includes(tid)) continue;
      known.push(tid);
      seize(tid);
      moving.push([pid, tid]);
    }
  };
  // Twice in a row, as a listing of /proc is no snapshot.
  for (let quietRounds = 0; quietRounds < 2; ) {
    const wasStill = moving.length === 0;
    const isComplete = visitNewProcesses(broker.config.markBase, seen, seizeNew);
    if (wasStill && isComplete && quietRounds === 0) for (const pid of threads.keys()) seizeNew(pid);
    quietRounds = wasStill && isComplete && moving.length === 0 ? quietRounds + 1 : 0;
    moving = moving.filter(
      ([, tid]) => !(hasStopped(tid) || hasEnded(tid) || (seize(tid) && (isParked(tid) || waitsForChild(tid)))),
    );
    if (quietRounds === 0 && performance.now() > deadline) {
      stuck = moving[0]?.[0] ?? [...threads.keys()].at(-1) ?? broker.session;
      break;
    }
    if (moving.length > 0) sleep(0.1);
  }
  return { threads, stuck };
}

function holderOf(pid: number, held: Held[]): Holder {
  const texts = [...new Set(held.map((one) => (typeof one === 'string' ? one : one.text)))];
  const more = texts.length > MAX_NAMED ? ` and ${texts.length - MAX_NAMED} more` : '';
  const files = held.flatMap((one) => (typeof one === 'string' ? [] : one.path));
  return {
    pid,
    name: plainLine(statOf(pid)?.name ?? 'a process'),
    holds: texts.slice(0, MAX_NAMED).join(', ') + more,
    ...(files.length === held.length && !more && { files }),
  };
}

/** Lets every process go on but those in `keep`. */
function resumeOthers(threads: Map<number, number[]>, keep: Map<number, number[]>): void {
  for (const [pid, tids] of threads) if (!keep.has(pid)) for (const tid of tids) detach(tid);
}

function pauseHolders(
  broker: Broker,
  inspection: Inspection,
  pauseAgent: boolean,
  isParked: (tid: number) => boolean,
): BarrierResult {
  const { threads, stuck } = stopAll(broker, isParked);
  let keep = broker.paused;
  try {
    if (stuck !== undefined)
      return { blockers: [holderOf(stuck, ["files that can't be checked, as it won't pause"])], canPause: false };
    const holders: Holder[] = [];
    const blockers: Holder[] = [];
    const disposable: number[] = [];
    for (const [pid, tids] of threads) {
      const running = tids.filter((tid) => hasStopped(tid) || !hasEnded(tid));
      const process = new Thread(running[0] ?? pid, broker.config.markBase);
      const holds = inspection.forbidden(process, running);
      if (holds.length === 0 || !isRunning(pid)) continue;
      const isAgent = process.role === 'agent' || process.role === 'launcher';
      if (!isAgent && broker.trustedPlugins.some((plugin) => plugin.isDisposable?.(process))) disposable.push(pid);
      else (isAgent && !pauseAgent ? blockers : holders).push(holderOf(pid, holds));
    }
    if (blockers.length > 0) return { blockers, canPause: true };
    // Paused, a build daemon would keep its locks from the user's own builds. It never runs again.
    for (const pid of disposable) syscall(NR.kill, pid, SIGNAL.SIGKILL);
    keep = new Map(holders.map(({ pid }) => [pid, threads.get(pid) ?? []]));
    if (!inspection.isComplete) broker.ledger.opened = undefined;
    else if (holders.length === 0) {
      broker.ledger.opened = inspection.openFiles;
      for (const inode of broker.sockets.destinations.keys())
        if (!inspection.openSockets.has(inode)) broker.sockets.destinations.delete(inode);
    }
    return { paused: holders };
  } finally {
    resumeOthers(threads, keep);
    broker.paused = keep;
  }
}

export function changePolicy(
  broker: Broker,
  { patch, pauseAgent }: PolicyUpdate,
  isParked: (tid: number) => boolean,
): BarrierResult {
  const previous = { input: broker.input, policy: broker.policy };
  const input = { ...broker.input, ...patch };
  const isNewMode = input.mode !== previous.input.mode;
  Object.assign(broker, { input, policy: createPolicy(input) });
  if (isNewMode) broker.ledger.safelyLinked.clear();
  let result: BarrierResult | undefined;
  try {
    const inspection = new Inspection(broker, isNewMode ? new Set() : broker.prompts.approved);
    result = isProvenClear(broker, inspection)
      ? { paused: [] }
      : pauseHolders(broker, inspection, pauseAgent, isParked);
  } finally {
    if (!result || 'blockers' in result) Object.assign(broker, previous);
  }
  if ('blockers' in result) return result;
  broker.isAgentsOwn = undefined;
  if (isNewMode) {
    broker.prompts.modeChanged();
    // The agent may be in the middle of saving its state, which no mode forbids.
    broker.ledger.removeProvisional(
      (path, role) => role !== 'command' && !path.startsWith(`${input.places.workspace}/`),
    );
  }
  broker.trust.holders.policyChanged();
  for (const plugin of broker.plugins) plugin.policyChanged?.();
  return result;
}
