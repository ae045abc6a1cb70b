// Files that are not the policy's to judge by name: devices, terminals, the kernel's own file systems, and the
// streams that the user gave the run.
import {
  AT_FDCWD,
  close,
  deviceNumber,
  F_GETFL,
  type FileStatus,
  filesystemOf,
  identityOf,
  O,
  openAt,
  PROC_FILESYSTEM,
  statusAt,
  typeOf,
} from '../linux/files.ts';
import { markOf } from '../linux/processes.ts';
import { Block, NR, syscall } from '../linux/system.ts';
import type { Verdict, WriteOperation } from '../policy/types.ts';
import { markFor } from '../runtime/marks.ts';
import type { Caller, Change } from './plugin.ts';
import type { BrokerConfig } from './protocol.ts';

export const CURRENT_TERMINAL: number = deviceNumber(5, 0);
export const TERMINAL_MAKER: number = deviceNumber(5, 2);
/** null, zero, full, random, urandom, and ptmx. */
const HARMLESS = new Set([...[3, 5, 7, 8, 9].map((minor) => deviceNumber(1, minor)), TERMINAL_MAKER]);
/** Consoles, pseudo-terminals and virtual screens; and memory and the kernel's log. */
const OUT_OF_REACH_MAJORS = new Set([1, 4, 5, 7, 136, 137, 138, 139, 140, 141, 142, 143]);
/** proc, sysfs, both cgroups, debugfs, tracefs, securityfs, bpf, binfmt_misc and efivarfs. */
const KERNEL_FILESYSTEMS = new Set([
  PROC_FILESYSTEM,
  0x62656572,
  0x27e0eb,
  0x63677270,
  0x64626720,
  0x74726163,
  0x73636673,
  0xcafe4a11,
  0x42494e4d,
  0xde5e81e4,
]);
const OWN_SETTING = /^\/proc\/(\d+)\/(task\/\d+\/)?(comm|coredump_filter|oom_score_adj|clear_refs|timerslack_ns)$/;
const TIOCGPTN = 0x80045430;

export const DEVICE_ALLOWED: Verdict = {
  decision: 'allow',
  source: 'harmless',
  rule: 'device',
  reason: 'writing to it changes no file',
};
const never = (reason: string): Verdict => ({ decision: 'deny', source: 'guard', rule: 'guard', reason, final: true });

/** The verdict that a device gets in every mode, unless it is one of the run's own terminals. */
export function judgeDevice(status: FileStatus, operation: WriteOperation): Verdict | undefined {
  if (typeOf(status) === O.S_IFBLK) return never('writing to a disk would pass by every rule');
  if (typeOf(status) !== O.S_IFCHR) return undefined;
  if (HARMLESS.has(status.rdev) && (operation === 'open' || operation === 'times')) return DEVICE_ALLOWED;
  const major = Math.floor(status.rdev / deviceNumber(1, 0));
  return OUT_OF_REACH_MAJORS.has(major) ? never("this device is not the run's own") : undefined;
}

export class Devices {
  /** Our descriptor for each stream that the user gave the run to write to, by the file's identity. */
  readonly streams = new Map<string, number>();
  /** The run's terminals by device number. Holding each keeps its number from passing unnoticed to another. */
  private readonly terminals = new Map<number, number>();
  private readonly runTerminal: number | undefined;
  private readonly kernelDevices = new Map<number, boolean>();
  private readonly commandMark: number;

  constructor({ terminal, streams, markBase }: BrokerConfig) {
    this.commandMark = markFor('command', markBase);
    this.runTerminal = terminal === undefined ? undefined : this.addTerminal(terminal);
    for (const fd of streams) {
      const status = statusAt(fd);
      if (status && syscall(NR.fcntl, fd, F_GETFL) & O.O_ACCMODE) this.streams.set(identityOf(status), fd);
    }
  }

  private addTerminal(path: string): number | undefined {
    for (const [number, fd] of this.terminals) {
      if (statusAt(fd)?.links) continue;
      close(fd);
      this.terminals.delete(number);
    }
    const fd = openAt(AT_FDCWD, path, O.O_PATH);
    const number = statusAt(fd)?.rdev;
    if (number !== undefined) this.terminals.set(number, fd);
    return number;
  }

  /** The run has opened a new pseudo-terminal. */
  addMaster(master: number): void {
    const number = new Block(8);
    if (syscall(NR.ioctl, master, TIOCGPTN, number.address) === 0) this.addTerminal(`/dev/pts/${number.int(0)}`);
  }

  /** An O_PATH descriptor, if the terminal is the run's own. */
  ownTerminal(number: number): number | undefined {
    const fd = this.terminals.get(number);
    return fd !== undefined && statusAt(fd)?.links ? fd : undefined;
  }

  isRunTerminal(status: FileStatus): boolean {
    return typeOf(status) === O.S_IFCHR && status.rdev === this.runTerminal;
  }

  private isKernelFile(path: string, status: FileStatus): boolean {
    // Those file systems have no disk, and so major number 0.
    if (status.device >= deviceNumber(1, 0)) return false;
    let isKernel = this.kernelDevices.get(status.device);
    if (isKernel === undefined) {
      const fd = openAt(AT_FDCWD, path, O.O_PATH | O.O_NOFOLLOW);
      if (fd < 0) return true;
      isKernel = KERNEL_FILESYSTEMS.has(filesystemOf(fd));
      if (statusAt(fd)?.device === status.device) this.kernelDevices.set(status.device, isKernel);
      close(fd);
    }
    return isKernel;
  }

  /** Undefined for an ordinary file. */
  judge(caller: Caller, { operation, path, status }: Change): Verdict | undefined {
    if (!status) return undefined;
    const terminal = typeOf(status) === O.S_IFCHR ? this.ownTerminal(status.rdev) : undefined;
    if (terminal !== undefined && statusAt(terminal)?.device === status.device) return DEVICE_ALLOWED;
    const device = judgeDevice(status, operation);
    if (device) return device;
    if (!this.isKernelFile(path, status)) return undefined;
    const owner = operation === 'open' ? OWN_SETTING.exec(path)?.[1] : undefined;
    // A browser says which of its processes the kernel should end first.
    const isCommands = owner && path.endsWith('/oom_score_adj') && markOf(Number(owner)) === this.commandMark;
    return Number(owner) === caller.pid || isCommands
      ? DEVICE_ALLOWED
      : never("the kernel's own files reach past the guard");
  }
}
