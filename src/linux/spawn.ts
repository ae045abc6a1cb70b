// Children that Node does not know of. It would take their ptrace stops for exits, and miss their real stops.
import { Block, libc, must, NR, stringArray, syscall } from './system.ts';

const POSIX_SPAWN_SETSID = 0x80;
const PR_SET_CHILD_SUBREAPER = 36;

const call = (name: string, ...values: number[]): number =>
  libc.func(
    name,
    'int',
    values.map(() => 'long'),
  )(...values);

/** Starts a program with no environment, in a session of its own, with our three streams and `channel` as fd 3. */
export function spawnDetached(argv: string[], channel: number): number {
  const [actions, attributes, pid] = [new Block(256), new Block(512), new Block(8)];
  const [words, environment] = [stringArray(argv), stringArray([])];
  call('posix_spawn_file_actions_init', actions.address);
  // Node marks its streams close-on-exec; a dup2 onto itself undoes that.
  for (const [to, from] of [0, 1, 2, channel].entries())
    call('posix_spawn_file_actions_adddup2', actions.address, from, to);
  call('posix_spawnattr_init', attributes.address);
  call('posix_spawnattr_setflags', attributes.address, POSIX_SPAWN_SETSID);
  const errno = call(
    'posix_spawn',
    pid.address,
    words.long(0),
    actions.address,
    attributes.address,
    words.address,
    environment.address,
  );
  call('posix_spawn_file_actions_destroy', actions.address);
  must(-errno, `starting ${argv[0]}`);
  return pid.int(0);
}

/** Orphans become our children, so that they stay our descendants, which is all that Yama lets us inspect. */
export function adoptOrphans(): void {
  must(syscall(NR.prctl, PR_SET_CHILD_SUBREAPER, 1), 'becoming a subreaper');
}

export interface ChildEvent {
  pid: number;
  event: 'exited' | 'killed' | 'stopped' | 'traced';
  /** The exit status or the signal. */
  value: number;
}

const EVENTS: ChildEvent['event'][] = ['traced', 'exited', 'killed', 'killed', 'traced', 'stopped'];
/** WNOHANG, WSTOPPED, WEXITED and __WALL. */
const ANY_CHANGE = 0x40000007;
const WNOWAIT = 0x1000000;
const info = new Block(128);

/** With a pid, takes that child's event. Without, looks at the next event of any child and leaves it there. */
export function childEvent(pid?: number): ChildEvent | undefined {
  info.setInt(16, 0);
  const result = syscall(NR.waitid, pid ? 1 : 0, pid ?? 0, info.address, ANY_CHANGE | (pid ? 0 : WNOWAIT), 0);
  if (result < 0 || info.int(16) === 0) return undefined;
  return { pid: info.int(16), event: EVENTS[info.int(8)] ?? 'traced', value: info.int(24) };
}
