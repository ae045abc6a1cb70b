// A writer that starts later knows nothing of a reader with a private index. So that the reader never sees old and
// new pages mixed, or old rows for ever: its present transaction is shielded by the lock that a real reader would
// hold, and its next one fails, so that it connects again. The offsets are those of SQLite's WAL-index format.
import { closeSync, existsSync, type FSWatcher, readSync, watch, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { AT_FDCWD, O, openAt, statusAt, typeOf } from '../linux/files.ts';
import { fsPath } from '../linux/names.ts';
import { Block, NR, syscall } from '../linux/system.ts';
import { processBirth } from '../runtime/runs.ts';
import { type PrivateReader, readDatabase } from './sqlite.ts';

const F_OFD_GETLK = 36;
const F_OFD_SETLK = 37;
const LOCK = { read: 0, write: 1, none: 2 };
/** Locked while a transaction or a recovery is under way. */
const WORK = { at: 120, length: 8 };
/** A checkpoint changes the database's file only while it holds this alone. */
const FIRST_READER = { at: 123, length: 1 };
/** Locked for as long as the database is open. */
const CONNECTED = { at: 128, length: 1 };

const IDLE_CHECK_MS = 1000;
const BUSY_CHECK_MS = 10;
/** How long a reader may take to lock the index that it has opened. */
const CONNECT_MS = 30_000;

function lock(fd: number, command: number, type: number, { at, length }: typeof WORK): number | undefined {
  const request = new Block(32).setInt(0, type).setLong(8, at).setLong(16, length);
  return syscall(NR.fcntl, fd, command, request.address) < 0 ? undefined : request.int(0) & 0xffff;
}

const isLocked = (fd: number, range: typeof WORK) => lock(fd, F_OFD_GETLK, LOCK.write, range) !== LOCK.none;

/** Both copies of a sound header with a version that no SQLite takes: the reader gets SQLITE_CANTOPEN. */
function unknownVersionHeaders(): Buffer {
  const header = Uint32Array.of(1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0);
  let [a, b] = [0, 0];
  for (let at = 0; at < 10; at += 2) {
    a = (a + (header[at] as number) + b) >>> 0;
    b = (b + (header[at + 1] as number) + a) >>> 0;
  }
  header.set([a, b], 10);
  return Buffer.concat([Buffer.from(header.buffer), Buffer.from(header.buffer)]);
}

/** Returns whether the index was retired already. The reader may be building it anew meanwhile. */
function retire(index: number): boolean {
  const headers = unknownVersionHeaders();
  const present = Buffer.alloc(headers.length);
  readSync(index, present, 0, present.length, 0);
  if (present.equals(headers)) return true;
  writeSync(index, headers, 0, headers.length, 0);
  return false;
}

/** `onLost` is called when the database changed under a transaction before that could be shielded. */
export function followReader({ pid, database, index, stamp }: PrivateReader, onLost: () => void): void {
  const [birth, since] = [processBirth(pid), Date.now()];
  let [wasConnected, realIndex] = [false, -1];
  let watcher: FSWatcher | undefined;
  let timer: NodeJS.Timeout | undefined;

  function stop(): void {
    watcher?.close();
    closeSync(index);
    if (realIndex >= 0) closeSync(realIndex);
  }

  function shield(): void {
    if (realIndex < 0 && typeOf(statusAt(AT_FDCWD, `${database}-shm`)) === O.S_IFREG)
      realIndex = openAt(AT_FDCWD, `${database}-shm`, O.O_RDONLY | O.O_NONBLOCK | O.O_NOFOLLOW);
    if (realIndex >= 0) lock(realIndex, F_OFD_SETLK, LOCK.read, FIRST_READER);
  }

  /** Returns how soon to look again, or undefined once the reader needs nothing more. */
  function look(): number | undefined {
    const isConnected = isLocked(index, CONNECTED);
    const isAlive = processBirth(pid) === birth;
    if (!isConnected && (wasConnected || !isAlive || Date.now() - since > CONNECT_MS)) return undefined;
    wasConnected = isConnected;

    const hasWriter = existsSync(fsPath(`${database}-shm`));
    if (hasWriter) shield();
    const hasChanged = readDatabase(database)?.stamp !== stamp;
    if (!hasWriter && !hasChanged) return watcher ? IDLE_CHECK_MS : BUSY_CHECK_MS;

    const wasRetired = retire(index);
    const isWorking = isLocked(index, WORK);
    if (hasChanged && isWorking) {
      if (isAlive) onLost();
      return undefined;
    }
    return wasRetired && isConnected && !isWorking ? undefined : BUSY_CHECK_MS;
  }

  function check(): void {
    clearTimeout(timer);
    const delay = look();
    if (delay === undefined) stop();
    else timer = setTimeout(check, delay).unref();
  }

  try {
    watcher = watch(fsPath(dirname(database)), { persistent: false }, check).on('error', () => {});
  } catch {
    // With no watch left to have, the timer alone finds the writer.
  }
  check();
}
