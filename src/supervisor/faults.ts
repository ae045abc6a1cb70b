// Why the guard can't be set up on a machine, and the cure.
import { constants, release } from 'node:os';
import { Failure } from '../runtime/failure.ts';
import { ownRole } from '../runtime/marks.ts';

const { EBUSY, EINVAL, EOPNOTSUPP, EPERM } = constants.errno;

const NESTED_RUN =
  'this is inside a planguard run, whose seccomp listener is already in place: runs do not nest. Run the command directly, or leave the outer run.';
export const FILE_LOCK_LIMIT =
  'the hard limit on file locks is lowered, and planguard needs it to tell processes apart. Make `ulimit -Hx` unlimited.';
export const NO_INSPECTION =
  "this system doesn't let a process inspect its own children. Set the sysctl kernel.yama.ptrace_scope to 0 or 1; in a container, allow ptrace and process_vm_readv.";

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
  if (ownRole()) throw new Failure(NESTED_RUN);
}

export function landlockFault(errno: number): string {
  if (errno === EOPNOTSUPP)
    return 'Landlock is switched off in this kernel. Add "landlock" to the lsm= boot parameter, and restart.';
  if (errno === EPERM)
    return "a seccomp profile denies Landlock here. Use the container runtime's default profile, or allow the landlock_* calls.";
  return `there is no Landlock here (Linux ${release()}). Use Linux 5.19 or later, built with CONFIG_SECURITY_LANDLOCK; gVisor and some containers hide it.`;
}

export function seccompFault(errno: number): string {
  if (errno === EBUSY) {
    return 'another seccomp listener is already in place, and the kernel allows only one. Start planguard outside that sandbox or run; on WSL2, set networkingMode=nat in .wslconfig.';
  }
  if (errno === EINVAL)
    return `this kernel (Linux ${release()}) lacks a seccomp feature that the guard needs. Use Linux 5.19 or later.`;
  return `the seccomp filter was refused (errno ${errno}). Use a kernel with CONFIG_SECCOMP_FILTER, and a container profile that allows the seccomp call.`;
}
