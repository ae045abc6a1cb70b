// The launcher's work: it puts itself under the floor and the filter, then becomes the agent.
import { keepCapabilities, RUN_CAPABILITIES } from '../linux/credentials.ts';
import { AT_FDCWD, close, F_SETFD, firstName, isTerminal, O, openAt } from '../linux/files.ts';
import { buildFilter } from '../linux/filter.ts';
import { hasScopes, landlockVersion, layFloor } from '../linux/landlock.ts';
import { RLIMIT_NOFILE, setMark } from '../linux/processes.ts';
import { installFilter } from '../linux/seccomp.ts';
import { sendDescriptor } from '../linux/sockets.ts';
import type { Architecture } from '../linux/syscalls.ts';
import { Block, ERRNO, errnoName, must, NR, randomWords, SIGNAL, stringArray, syscall } from '../linux/system.ts';
import { Failure } from '../runtime/failure.ts';
import type { Redirect } from '../runtime/ui.ts';
import { plainLine } from '../text/plain.ts';
import { FILE_LOCK_LIMIT, landlockFault, seccompFault } from './faults.ts';
import { LAUNCH_CHANNEL, type LaunchPlan } from './launch-plan.ts';

const TIOCSCTTY = 0x540e;
const PR_SET_PDEATHSIG = 1;
const PR_SET_NO_NEW_PRIVS = 38;
const FD_CLOEXEC = 1;
const SIG_SETMASK = 2;
/** posix_spawn leaves these ignored. */
const LIBC_SIGNALS = [32, 33];

function takeTerminal(device: string): void {
  const fd = must(openAt(AT_FDCWD, device, O.O_RDWR), `opening ${device}`);
  must(syscall(NR.ioctl, fd, TIOCSCTTY, 0), 'taking the terminal');
  // A stderr that the user sent elsewhere stays there.
  for (const stream of [0, 1, 2]) if (isTerminal(stream)) must(syscall(NR.dup3, fd, stream, 0), 'dup3');
  close(fd);
}

function redirect({ fd, to, writes }: Redirect): void {
  const pipe = openAt(AT_FDCWD, `/proc/${process.ppid}/fd/${to}`, writes ? O.O_WRONLY : O.O_RDONLY);
  must(syscall(NR.dup3, must(pipe, "opening the supervisor's pipe"), fd, 0), 'dup3');
  close(pipe);
}

/** Undoes what Node did to this process, so that the agent starts as from a shell. */
function resetProcess({ openFiles }: LaunchPlan): void {
  for (const stream of [0, 1, 2]) syscall(NR.fcntl, stream, F_SETFD, 0);
  syscall(NR.fcntl, LAUNCH_CHANNEL, F_SETFD, FD_CLOEXEC);
  const block = new Block(32);
  for (const signal of [SIGNAL.SIGPIPE, SIGNAL.SIGXFSZ, ...LIBC_SIGNALS])
    syscall(NR.rt_sigaction, signal, block.address, 0, 8);
  syscall(NR.rt_sigprocmask, SIG_SETMASK, block.address, 0, 8);
  if (openFiles === undefined || syscall(NR.prlimit64, 0, RLIMIT_NOFILE, 0, block.address) < 0) return;
  syscall(NR.prlimit64, 0, RLIMIT_NOFILE, block.setLong(0, Math.min(openFiles, block.long(8))).address, 0);
}

/** The floor and the filter bind this thread alone. The exec then ends Node's other threads. */
function enterGuard(plan: LaunchPlan): void {
  const version = landlockVersion();
  if (version < 1) throw new Failure(landlockFault(-version));
  const privileged = keepCapabilities(RUN_CAPABILITIES);
  if (setMark(0, plan.mark) < 0) throw new Failure(FILE_LOCK_LIMIT);
  must(syscall(NR.prctl, PR_SET_PDEATHSIG, SIGNAL.SIGKILL), 'prctl');
  must(syscall(NR.prctl, PR_SET_NO_NEW_PRIVS, 1), 'prctl');
  layFloor(version, plan.readable);
  const pass = randomWords();
  const { interceptReads } = plan;
  const architecture = process.arch as Architecture;
  const listener = installFilter(
    buildFilter({ architecture, interceptReads, scopedSignals: hasScopes(version), privileged, pass }),
  );
  if (listener < 0) throw new Failure(seccompFault(-listener));
  must(sendDescriptor(LAUNCH_CHANNEL, listener, pass), 'passing the listener');
  close(listener);
}

/** As execvp does. Returns the errno that best says why nothing started. */
function execute({ argv, env }: LaunchPlan): number {
  const name = argv[0] ?? '';
  const words = stringArray(argv);
  const environment = stringArray(Object.entries(env).map(([key, value]) => `${key}=${value}`));
  const folders = (env.PATH ?? '/usr/local/bin:/usr/bin:/bin').split(':');
  let errno = ERRNO.ENOENT;
  for (const path of name.includes('/') ? [name] : folders.map((folder) => `${folder || '.'}/${name}`)) {
    let result = syscall(NR.execve, firstName.setName(path), words.address, environment.address);
    if (result === -ERRNO.ENOEXEC) {
      const script = stringArray(['/bin/sh', path, ...argv.slice(1)]);
      result = syscall(NR.execve, script.long(0), script.address, environment.address);
    }
    if (result === -ERRNO.EACCES) errno = ERRNO.EACCES;
    else if (result !== -ERRNO.ENOENT && result !== -ERRNO.ENOTDIR) return -result;
  }
  return errno;
}

export function confineAndExecute(plan: LaunchPlan): never {
  if (plan.terminal !== undefined) takeTerminal(plan.terminal);
  plan.redirects.forEach(redirect);
  must(syscall(NR.chdir, firstName.setName(plan.cwd)), `entering ${plainLine(plan.cwd)}`);
  resetProcess(plan);
  enterGuard(plan);
  const errno = plan.argv[0] ? execute(plan) : ERRNO.ENOENT;
  const name = plainLine(plan.argv[0] ?? '');
  if (errno === ERRNO.ENOENT) throw new Failure(`${name}: command not found. Check the name and your PATH.`, 127);
  const causes = { [ERRNO.EACCES]: 'it is not an executable file', [ERRNO.EPERM]: 'a rule refuses it' };
  throw new Failure(`can't run ${name}: ${causes[errno] ?? errnoName(errno)}.`, 126);
}
