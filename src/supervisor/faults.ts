// Why the guard can't be set up on a machine, and the cure.
import { existsSync, readFileSync } from 'node:fs';
import { constants, release, version } from 'node:os';
import { Failure } from '../runtime/failure.ts';
import { ownRole } from '../runtime/marks.ts';

const { EBUSY, EOPNOTSUPP, EPERM } = constants.errno;

const NESTED_RUN =
  'this is inside a planguard run, whose seccomp listener is already in place: runs do not nest. Run the command directly, or leave the outer run.';
export const FILE_LOCK_LIMIT =
  'the hard limit on file locks is lowered, and planguard needs it to tell processes apart. Make `ulimit -Hx` unlimited.';
export const NO_INSPECTION =
  "this system doesn't let a process inspect its own children. Set the sysctl kernel.yama.ptrace_scope to 0 or 1; in a container, allow ptrace and process_vm_readv.";

const ARCHITECTURES: Record<string, string> = { x86_64: 'x64', aarch64: 'arm64' };

/** An emulator gives a false `uname`, but leaves this file alone. Linux has it since 6.1. */
function kernelArchitecture(): string | undefined {
  const file = '/proc/sys/kernel/arch';
  return existsSync(file) ? ARCHITECTURES[readFileSync(file, 'latin1').trim()] : undefined;
}

export function checkPlatform(): void {
  if (process.platform !== 'linux') {
    throw new Failure(
      `the guard needs Linux, and this is ${process.platform}. Run planguard and the agent in a Linux VM (Lima, OrbStack or WSL2).`,
    );
  }
  if (process.arch !== 'x64' && process.arch !== 'arm64') {
    throw new Failure(
      `the guard knows the system calls of x64 and arm64, and this Node is for ${process.arch}. Use a 64-bit Node on one of those.`,
    );
  }
  const real = kernelArchitecture() ?? process.arch;
  if (real !== process.arch) {
    throw new Failure(
      `this ${process.arch} Node is emulated on ${real}, as by Rosetta or qemu-user, where no system call can be guarded. Use an image and a Node for ${real}: with Docker, leave out --platform.`,
    );
  }
  if (ownRole()) throw new Failure(NESTED_RUN);
}

/** Asked only after a failure: an old kernel may have been given all that the guard needs. */
function kernelFault(): string | undefined {
  // gVisor gives this date for every build.
  if (/gvisor|Sun Jan 10 15:06:54 PST 2016/i.test(`${release()} ${version()}`))
    return 'this is gVisor, which has no Landlock. Use the default runtime (with Docker, --runtime=runc), or a VM.';
  const [major = 0, minor = 0] = release().split(/\D/, 2).map(Number);
  if (major > 5 || (major === 5 && minor >= 19)) return undefined;
  const cure = /microsoft/i.test(release())
    ? 'Use WSL2, and run `wsl --update` in Windows.'
    : 'On Ubuntu 22.04, install linux-generic-hwe-22.04 and restart. On RHEL 9, move to RHEL 10 or use a VM.';
  return `the guard needs Linux 5.19 or later, and this is ${release()}. ${cure}`;
}

export function landlockFault(errno: number): string {
  const fault = kernelFault();
  if (fault) return fault;
  if (errno === EOPNOTSUPP)
    return 'Landlock is switched off in this kernel. Add "landlock" to the lsm= boot parameter, and restart.';
  if (errno === EPERM)
    return "a seccomp profile denies Landlock here. Use the container runtime's default profile, or allow the landlock_* calls.";
  return `there is no Landlock here (Linux ${release()}). Use a kernel built with CONFIG_SECURITY_LANDLOCK. That of Apple's \`container\` is not: on a Mac, use Lima. Under an x86 emulator, use an image for the real processor.`;
}

export function seccompFault(errno: number): string {
  if (errno === EBUSY) {
    return 'another seccomp listener is already in place, and the kernel allows only one. Start planguard outside that sandbox or run; on WSL2, mirrored networking holds it: set networkingMode=nat in .wslconfig, and run `wsl --shutdown`.';
  }
  return (
    kernelFault() ??
    `the seccomp filter was refused (errno ${errno}). Use a kernel with CONFIG_SECCOMP_FILTER, and a container profile that allows the seccomp call.`
  );
}
