// SQLite can't read a WAL database without its -wal and -shm files, and makes them when they are missing. A reader
// that may not make them gets private ones.
import { closeSync, fchmodSync, fstatSync, openSync, readSync } from 'node:fs';
import { F_DUPFD_CLOEXEC, O } from '../linux/files.ts';
import { fsPath } from '../linux/names.ts';
import { NR, syscall } from '../linux/system.ts';
import { privateFile } from './private-file.ts';

const MAGIC = 'SQLite format 3\0';
const FORMAT_AT = 18;
const WAL_FORMAT = 2;

export const PRIVATE_READER = 'scratch.privateReader';

/** A reader whose index of the WAL no writer knows about. */
export interface PrivateReader {
  pid: number;
  database: string;
  /** A descriptor of its private -shm, which the receiver closes. */
  index: number;
  /** The state of the database's file before the reader could read it. */
  stamp: string;
}

export interface Database {
  isWal: boolean;
  mode: number;
  stamp: string;
}

export function readDatabase(path: string): Database | undefined {
  let descriptor: number | undefined;
  try {
    // Only a plain file is opened: the open of a device can have effects.
    descriptor = openSync(fsPath(path), O.O_PATH | O.O_NOFOLLOW);
    const status = fstatSync(descriptor, { bigint: true });
    if (!status.isFile()) return undefined;
    const [header, file] = [Buffer.alloc(20), openSync(`/proc/self/fd/${descriptor}`, O.O_RDONLY | O.O_NONBLOCK)];
    readSync(file, header);
    closeSync(file);
    if (header.toString('latin1', 0, MAGIC.length) !== MAGIC) return undefined;
    const stamp = `${status.ino} ${status.size} ${status.mtimeNs}`;
    return { isWal: header[FORMAT_AT] === WAL_FORMAT, mode: Number(status.mode) & 0o777, stamp };
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Returns a function that gives the descriptor to stand in for a -wal or a -shm, if one is needed. */
export function privateWalFiles(onReader: (reader: PrivateReader) => void) {
  /** Readers between their two opens, with the stamp from the first. */
  const halfOpen = new Map<string, string>();

  return (pid: number, path: string, exists: boolean): number | undefined => {
    const [, name, kind] = /^(.*)-(wal|shm)$/s.exec(path) ?? [];
    const key = `${pid} ${name}`;
    // A file that exists, SQLite opens again for reading. But a real index is of no use with a private WAL.
    if (name === undefined || (exists && !(kind === 'shm' && halfOpen.has(key)))) return undefined;
    const database = readDatabase(name);
    if (!database?.isWal) return undefined;
    const file = privateFile();
    fchmodSync(file, database.mode);
    if (kind === 'wal') {
      halfOpen.set(key, database.stamp);
    } else {
      const index = syscall(NR.fcntl, file, F_DUPFD_CLOEXEC, 0);
      onReader({ pid, database: name, index, stamp: halfOpen.get(key) ?? database.stamp });
      halfOpen.delete(key);
    }
    return file;
  };
}
