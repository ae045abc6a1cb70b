// Puts a refusal's line on the caller's stderr. It never blocks, and writes nowhere that the caller could not.
import {
  F_GETFL,
  type FileStatus,
  identityOf,
  O,
  openAt,
  procFolder,
  reopen,
  statusAt,
  typeOf,
} from '../linux/files.ts';
import { MSG_DONTWAIT, MSG_NOSIGNAL } from '../linux/sockets.ts';
import { Block, NR, syscall } from '../linux/system.ts';
import { canCopyDescriptors, copyDescriptor } from './borrow.ts';
import type { Broker } from './broker.ts';
import type { Call } from './call.ts';
import { resolveDescriptor } from './resolve.ts';
import { judgeChange } from './write-verdict.ts';

const MAX_LINES_PER_WINDOW = 20;
const WINDOW_MS = 1000;
const RWF_NOWAIT = 8;

const text = new Block(4096);
const vector = new Block(16);

function isFlooding({ explained }: Broker, pid: number): boolean {
  if (Math.abs(Date.now() - explained.since) > WINDOW_MS) {
    explained.lines.clear();
    explained.since = Date.now();
  }
  const lines = (explained.lines.get(pid) ?? 0) + 1;
  explained.lines.set(pid, lines);
  return lines > MAX_LINES_PER_WINDOW;
}

function isWritable(fd: number): boolean {
  const access = syscall(NR.fcntl, fd, F_GETFL) & O.O_ACCMODE;
  return access === O.O_WRONLY || access === O.O_RDWR;
}

/** Through the caller's own open file, which shares its offset and its rights. */
function writeShared(call: Call, fd: number, status: FileStatus, length: number): void {
  if (!isWritable(fd)) return;
  if (typeOf(status) === O.S_IFSOCK) syscall(NR.sendto, fd, text.address, length, MSG_DONTWAIT | MSG_NOSIGNAL);
  else if (typeOf(status) === O.S_IFREG) syscall(NR.write, fd, text.address, length);
  else {
    const own = reopen(fd, O.O_WRONLY | O.O_NONBLOCK | O.O_NOCTTY);
    if (own >= 0) syscall(NR.write, call.keep(own), text.address, length);
    else syscall(NR.pwritev2, fd, vector.setLong(0, text.address).setLong(8, length).address, 1, -1, -1, RWF_NOWAIT);
  }
}

/** By opening the same file anew, which only the mode's own rules can permit. */
function writeReopened(call: Call, broker: Broker, length: number): void {
  const { path, file, status } = resolveDescriptor(call, 2);
  if (!status) return;
  const given = broker.devices.streams.get(identityOf(status));
  if (given !== undefined) {
    writeShared(call, given, status, length);
    return;
  }
  const openForWriting = (statusAt(procFolder, `${call.caller.tid}/fd/2`)?.mode ?? 0) & O.S_IWUSR;
  if (!openForWriting) return;
  if (path && judgeChange(broker, call.caller, { operation: 'open', path, status }).verdict.decision !== 'allow')
    return;
  const own = reopen(file, O.O_WRONLY | O.O_APPEND | O.O_NONBLOCK | O.O_NOCTTY);
  if (own >= 0) syscall(NR.write, call.keep(own), text.address, length);
}

export function explain(call: Call, broker: Broker, line: string): void {
  if (isFlooding(broker, call.caller.pid)) return;
  const length = text.bytes.write(`${line.slice(0, 1200)}\n`);
  try {
    const stderr = canCopyDescriptors
      ? call.keep(copyDescriptor(call.caller.pid, 2))
      : call.keep(openAt(procFolder, `${call.caller.tid}/fd/2`, O.O_PATH));
    const status = statusAt(stderr);
    if (!status || !call.args.isWaiting()) return;
    // It would land in the middle of the agent's own screen. The status line shows it instead.
    if (call.caller.role !== 'command' && call.caller.role !== 'launcher' && broker.devices.isRunTerminal(status))
      return;
    if (canCopyDescriptors) writeShared(call, stderr, status, length);
    else writeReopened(call, broker, length);
  } catch {
    // The caller has no stderr. The refusal and its record stand.
  }
}
