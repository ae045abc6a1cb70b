// System V objects and kernel keyrings, which programs outside the run may share. In a restricted mode a process
// reaches only the objects that the run made itself.
import { ERRNO, NR, syscall } from '../../linux/system.ts';
import type { Broker, CallHandler } from '../broker.ts';
import type { Call } from '../call.ts';
import { refuseAlways } from '../decide.ts';

type Family = 'shm' | 'sem' | 'msg';

const IPC_PRIVATE = 0;
const IPC_CREAT = 0o1000;
const IPC_EXCL = 0o2000;
/** GET_KEYRING_ID, DESCRIBE, SEARCH, READ, GET_SECURITY and CAPABILITIES. */
const READING_KEY_OPERATIONS = new Set([0, 6, 10, 11, 17, 31]);

export class SharedObjects {
  /** The ids of those that the run made. */
  readonly own: Record<Family, Set<number>> = { shm: new Set(), sem: new Set(), msg: new Set() };
  usedOutsideMemory = false;
}

function unlessRestricted(call: Call, broker: Broker, name: string, subject: string): number {
  if (!broker.policy.mode.restricted) return call.letContinue();
  return refuseAlways(call, broker, { name, subject, reason: 'in this mode nothing outside the run may change' });
}

const get =
  (family: Family, flagsAt: number): CallHandler =>
  (call, { sharedObjects: { own } }) => {
    const [key, flags] = [call.args.int(0), call.args.int(flagsAt)];
    if (key !== IPC_PRIVATE && !(flags & IPC_CREAT)) return call.letContinue();
    // Exclusively, to learn whether the object is a new one.
    const rest = family === 'msg' ? [flags | IPC_EXCL] : [call.args.long(1), flags | IPC_EXCL];
    const id = call.asCaller(() => syscall(NR[`${family}get`], key, ...rest));
    if (id >= 0) own[family].add(id);
    return id === -ERRNO.EEXIST ? call.letContinue() : id;
  };

const use =
  (family: Family): CallHandler =>
  (call, broker) => {
    if (broker.sharedObjects.own[family].has(call.args.int(0))) return call.letContinue();
    broker.sharedObjects.usedOutsideMemory ||= family === 'shm' && !broker.policy.mode.restricted;
    return unlessRestricted(call, broker, family, "use another program's System V object");
  };

const changeKeys: CallHandler = (call, broker) => unlessRestricted(call, broker, 'keyctl', 'change a kernel keyring');

export const sharedObjectCalls = {
  shmget: get('shm', 2),
  semget: get('sem', 2),
  msgget: get('msg', 1),
  shmat: use('shm'),
  shmctl: use('shm'),
  semop: use('sem'),
  semtimedop: use('sem'),
  semctl: use('sem'),
  msgsnd: use('msg'),
  msgrcv: use('msg'),
  msgctl: use('msg'),
  add_key: changeKeys,
  request_key: (call, broker) => (call.args.address(2) === 0 ? call.letContinue() : changeKeys(call, broker)),
  keyctl: (call, broker) =>
    READING_KEY_OPERATIONS.has(call.args.int(0)) ? call.letContinue() : changeKeys(call, broker),
} satisfies Record<string, CallHandler>;
