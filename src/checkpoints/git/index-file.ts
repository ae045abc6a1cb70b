// Reads what git's index stages. See gitformat-index(5).
import { digestFor, unlessDamaged } from './objects.ts';
import { readVarint } from './pack.ts';

const STAT_BYTES = 40;
const EXTENDED = 0x4000;

export interface IndexEntry {
  id: string;
  /** As latin1. */
  path: string;
  mode: number;
  /** With the stage. */
  flags: number;
}

export interface Index {
  entries: IndexEntry[];
  /** A split index holds only what differs from a shared one: that file's name, and how the two combine. */
  split?: { shared: string; link: string };
}

function parse(bytes: Buffer, idBytes: number): Index {
  const version = bytes.readUInt32BE(4);
  const entries: IndexEntry[] = [];
  let [at, path] = [12, ''];
  for (let left = bytes.readUInt32BE(8); left > 0; left--) {
    const [start, flagsAt] = [at, at + STAT_BYTES + idBytes];
    const flags = bytes.readUInt16BE(flagsAt);
    const more = flags & EXTENDED ? bytes.readUInt16BE(flagsAt + 2) : 0;
    at = flagsAt + (flags & EXTENDED ? 4 : 2);
    let dropped = path.length;
    if (version === 4) [dropped, at] = readVarint(bytes, at);
    const end = bytes.indexOf(0, at);
    path = path.slice(0, path.length - dropped) + bytes.toString('latin1', at, end);
    if (end < 0 || path.length > 4096 || (flags & 0xfff) !== Math.min(path.length, 0xfff)) throw new Error('no index');
    at = version === 4 ? end + 1 : start + ((end - start + 8) & ~7);
    const id = bytes.toString('hex', start + STAT_BYTES, flagsAt);
    entries.push({ id, path, mode: bytes.readUInt32BE(start + 24), flags: more * 16 + (flags >> 12) });
  }
  const isSplit = bytes.toString('latin1', at, at + 4) === 'link';
  if (!isSplit) return { entries };
  const link = bytes.toString('hex', at + 8, at + 8 + bytes.readUInt32BE(at + 4));
  return { entries, split: { shared: `sharedindex.${link.slice(0, idBytes * 2)}`, link } };
}

/** Undefined if the index is damaged. */
export function readIndex(bytes: Buffer | undefined): Index | undefined {
  if (bytes?.toString('latin1', 0, 4) !== 'DIRC') return undefined;
  // The closing checksum tells which hash the repository uses, unless `index.skipHash` leaves it zero.
  const fits = (idBytes: number) =>
    !bytes.subarray(-idBytes).some(Boolean) ||
    digestFor(idBytes, bytes.subarray(0, -idBytes)).equals(bytes.subarray(-idBytes));
  for (const idBytes of [20, 32]) {
    const index = fits(idBytes) ? unlessDamaged(() => parse(bytes, idBytes)) : undefined;
    if (index) return index;
  }
  return undefined;
}

/** Equal for two indexes that stage the same, whatever `git status` has refreshed in them. */
export function stagedIn(bytes: Buffer | undefined): string | undefined {
  const index = readIndex(bytes);
  if (!index) return undefined;
  const entries = index.entries.map(({ id, mode, flags, path }) => `${id} ${mode} ${flags} ${path}\0`);
  return digestFor(20, Buffer.from(entries.join('') + (index.split?.link ?? ''), 'latin1')).toString('base64url');
}
