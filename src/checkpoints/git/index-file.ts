// Reads and writes what git's index stages. See gitformat-index(5).
import { digestFor, readVarint, unlessDamaged } from './bytes.ts';

/** An entry starts with what `stat` said of its file. */
const [MODE_AT, STAT_BYTES] = [24, 40];
const EXTENDED = 0x4000;
const MAX_PATH_BYTES = 65_536;

export const SUBMODULE = 0o160000;
export const TREE = 0o040000;

export interface IndexEntry {
  id: string;
  /** As latin1. */
  path: string;
  mode: number;
  /** The stage and "assume unchanged", and then "skip worktree" and "intent to add". */
  flags: number;
  moreFlags: number;
}

export interface Index {
  entries: IndexEntry[];
  /** A split index holds only what differs from this file. */
  shared?: string;
}

/** An entry's path is the first `common` bytes of the one before, and the bytes from `rest` to `end`. */
type Visitor = (start: number, common: number, rest: number, end: number) => void;

/** Returns where the entries end, and where the link to a shared index does. Throws if they make no sense. */
function scan(bytes: Buffer, idBytes: number, visit: Visitor): [number, number] {
  if (bytes.toString('latin1', 0, 4) !== 'DIRC') throw new Error('not an index');
  const isCompressed = bytes.readUInt32BE(4) === 4;
  let [at, length] = [12, 0];
  for (let left = bytes.readUInt32BE(8); left > 0; left--) {
    const flags = bytes.readUInt16BE(at + STAT_BYTES + idBytes);
    let [dropped, rest] = [length, at + STAT_BYTES + idBytes + (flags & EXTENDED ? 4 : 2)];
    if (isCompressed) [dropped, rest] = readVarint(bytes, rest);
    const [common, end] = [Math.max(0, length - dropped), bytes.indexOf(0, rest)];
    length = common + end - rest;
    if (end < 0 || length > MAX_PATH_BYTES || (flags & 0xfff) !== Math.min(length, 0xfff)) throw new Error('damaged');
    visit(at, common, rest, end);
    at = isCompressed ? end + 1 : at + ((end - at + 8) & ~7);
  }
  return [at, bytes.toString('latin1', at, at + 4) === 'link' ? at + 8 + bytes.readUInt32BE(at + 4) : at];
}

/** An index does not name its repository's hash. The closing checksum tells, unless `index.skipHash` left it zero. */
function withFittingHash<Result>(bytes: Buffer | undefined, read: (bytes: Buffer, idBytes: number) => Result) {
  if (!bytes) return undefined;
  for (const idBytes of [20, 32]) {
    const sum = bytes.subarray(-idBytes);
    if (sum.some(Boolean) && !digestFor(idBytes, bytes.subarray(0, -idBytes)).equals(sum)) continue;
    const result = unlessDamaged(() => read(bytes, idBytes));
    if (result) return result;
  }
  return undefined;
}

/** Undefined if the index is damaged. */
export function readIndex(content: Buffer | undefined): Index | undefined {
  return withFittingHash(content, (bytes, idBytes) => {
    const entries: Index['entries'] = [];
    const [end, linkEnd] = scan(bytes, idBytes, (start, common, rest, pathEnd) => {
      const flags = bytes.readUInt16BE(start + STAT_BYTES + idBytes);
      entries.push({
        id: bytes.toString('hex', start + STAT_BYTES, start + STAT_BYTES + idBytes),
        path: (entries.at(-1)?.path.slice(0, common) ?? '') + bytes.toString('latin1', rest, pathEnd),
        mode: bytes.readUInt32BE(start + MODE_AT),
        flags: flags & 0xb000,
        moreFlags: flags & EXTENDED ? bytes.readUInt16BE(start + STAT_BYTES + idBytes + 2) : 0,
      });
    });
    return {
      entries,
      shared: linkEnd > end ? `sharedindex.${bytes.toString('hex', end + 8, end + 8 + idBytes)}` : undefined,
    };
  });
}

/** The index, after `change` has had each path, as latin1, the bytes of what `stat` said of it, and its object's id. */
export function withStats(
  content: Buffer | undefined,
  change: (path: string, stat: Buffer, id: Buffer) => void,
): Buffer | undefined {
  return withFittingHash(content, (bytes, idBytes) => {
    const body = Buffer.from(bytes.subarray(0, -idBytes));
    let path = '';
    scan(bytes, idBytes, (start, common, rest, end) => {
      path = path.slice(0, common) + bytes.toString('latin1', rest, end);
      const idAt = start + STAT_BYTES;
      change(path, body.subarray(start, idAt), body.subarray(idAt, idAt + idBytes));
    });
    return Buffer.concat([body, digestFor(idBytes, body)]);
  });
}

/** With nothing of what `stat` said, so that git looks at each file anew. The stages of a path come in order. */
export function encodeIndex(entries: IndexEntry[], idBytes: number): Buffer {
  const header = Buffer.from('DIRC'.padEnd(12, '\0'));
  header.writeUInt32BE(entries.some(({ moreFlags }) => moreFlags) ? 3 : 2, 4);
  header.writeUInt32BE(entries.length, 8);
  const sorted = entries.toSorted((a, b) => Number(a.path > b.path) - Number(a.path < b.path));
  const records = sorted.map(({ id, path, mode, flags, moreFlags }) => {
    const [flagsAt, pathAt] = [STAT_BYTES + idBytes, STAT_BYTES + idBytes + (moreFlags ? 4 : 2)];
    const record = Buffer.alloc((pathAt + path.length + 8) & ~7);
    record.writeUInt32BE(mode, MODE_AT);
    record.write(id, STAT_BYTES, 'hex');
    record.writeUInt16BE(flags | (moreFlags ? EXTENDED : 0) | Math.min(path.length, 0xfff), flagsAt);
    if (moreFlags) record.writeUInt16BE(moreFlags, flagsAt + 2);
    record.write(path, pathAt, 'latin1');
    return record;
  });
  const body = Buffer.concat([header, ...records]);
  return Buffer.concat([body, digestFor(idBytes, body)]);
}

/** Equal for two indexes that stage the same, whatever `git status` has refreshed in them. */
export function stagedIn(content: Buffer | undefined): string | undefined {
  return withFittingHash(content, (bytes, idBytes) => {
    const plain = Buffer.from(bytes);
    const [, end] = scan(bytes, idBytes, (start) => {
      for (let at = 0; at < STAT_BYTES; at += 4) if (at !== MODE_AT) plain.writeUInt32BE(0, start + at);
    });
    return digestFor(20, plain.subarray(8, end)).toString('base64url');
  });
}
