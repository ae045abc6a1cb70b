// Reads objects from one of git's packs. See gitformat-pack(5).
import { inflateSync } from 'node:zlib';
import { readVarint } from './bytes.ts';
import type { Files } from './files.ts';

export const MAX_OBJECT_BYTES = 256 << 20;
/** git's own limit. A made-up pack could hold a loop. */
const MAX_DELTA_DEPTH = 4095;
const MAX_CACHED_BYTES = 32 << 20;
const TYPES = [undefined, 'commit', 'tree', 'blob', 'tag'];
const [OFFSET_DELTA, NAME_DELTA] = [6, 7];
const [FANOUT, NAMES] = [8, 8 + 256 * 4];

export interface GitObject {
  type: string;
  content: Buffer;
}

/** The list of a pack's objects, from its `.idx` file. */
export class PackIndex {
  readonly count: number;
  private readonly bytes: Buffer;
  private readonly idBytes: number;

  constructor(bytes: Buffer) {
    if (bytes.toString('hex', 0, FANOUT) !== 'ff744f6300000002') throw new Error('not a pack index');
    this.bytes = bytes;
    this.count = bytes.readUInt32BE(NAMES - 4);
    // The file does not name its hash, but only one of them fits its size.
    this.idBytes = bytes.length >= NAMES + this.count * 40 + 64 ? 32 : 20;
    if (bytes.length < NAMES + this.count * 28) throw new Error('the pack index is cut short');
  }

  idAt(place: number): string {
    return this.bytes.toString('hex', NAMES + place * this.idBytes, NAMES + (place + 1) * this.idBytes);
  }

  offsetOf(id: string): number | undefined {
    const { bytes, count, idBytes } = this;
    const first = Number.parseInt(id.slice(0, 2), 16);
    let low = first > 0 ? bytes.readUInt32BE(FANOUT + (first - 1) * 4) : 0;
    for (let high = Math.min(count, bytes.readUInt32BE(FANOUT + first * 4)); low < high; ) {
      const middle = (low + high) >>> 1;
      if (this.idAt(middle) < id) low = middle + 1;
      else high = middle;
    }
    if (low >= count || this.idAt(low) !== id) return undefined;
    const offsets = NAMES + count * (idBytes + 4);
    const offset = bytes.readUInt32BE(offsets + low * 4);
    return offset < 2 ** 31 ? offset : Number(bytes.readBigUInt64BE(offsets + count * 4 + (offset - 2 ** 31) * 8));
  }
}

function applyDelta(base: Buffer, delta: Buffer): Buffer {
  let at = 0;
  const readSize = () => {
    let size = 0;
    for (let scale = 1, byte = 0x80; byte & 0x80; scale *= 128) {
      byte = delta.readUInt8(at++);
      size += (byte & 0x7f) * scale;
    }
    return size;
  };
  /** A number of which only the bytes that `present` marks are stored. */
  const readSparse = (present: number) => {
    let value = 0;
    for (let scale = 1; present > 0; present >>= 1, scale *= 256)
      if (present & 1) value += delta.readUInt8(at++) * scale;
    return value;
  };
  const [baseSize, size] = [readSize(), readSize()];
  if (baseSize !== base.length || size > MAX_OBJECT_BYTES) throw new Error('a delta does not fit');
  const result = Buffer.alloc(size);
  for (let filled = 0; at < delta.length; ) {
    const command = delta.readUInt8(at++);
    if (command & 0x80) {
      const start = readSparse(command & 0xf);
      filled += base.copy(result, filled, start, start + (readSparse((command >> 4) & 7) || 0x10000));
    } else {
      filled += delta.copy(result, filled, at, at + command);
      at += command;
    }
  }
  return result;
}

export class Pack {
  readonly index: PackIndex;
  private readonly read: (start: number, length: number) => Buffer;
  /** Neighbours in history share their delta bases. */
  private readonly cache = new Map<number, GitObject>();
  private cachedBytes = 0;

  /** `stem` is the pack's path without its ending. */
  constructor(files: Files, stem: string) {
    this.index = new PackIndex(files.read(`${stem}.idx`) ?? Buffer.alloc(0));
    this.read = (start, length) => files.read(`${stem}.pack`, { start, length }) ?? Buffer.alloc(0);
  }

  /** Throws if the pack is damaged. */
  get(id: string): GitObject | undefined {
    const deltas: [offset: number, delta: Buffer][] = [];
    let offset = this.index.offsetOf(id);
    let object: GitObject | undefined;
    while (offset !== undefined && !object) {
      if (deltas.length > MAX_DELTA_DEPTH) return undefined;
      object = this.cache.get(offset);
      if (object) break;
      const { type, base, content } = this.entryAt(offset, id.length / 2);
      if (type) object = this.remember(offset, { type, content });
      else deltas.push([offset, content]);
      offset = base;
    }
    for (const [at, delta] of deltas.reverse())
      object &&= this.remember(at, { type: object.type, content: applyDelta(object.content, delta) });
    return object;
  }

  private remember(offset: number, object: GitObject): GitObject {
    this.cachedBytes += object.content.length;
    if (this.cachedBytes > MAX_CACHED_BYTES) {
      this.cache.clear();
      this.cachedBytes = 0;
    } else this.cache.set(offset, object);
    return object;
  }

  private entryAt(offset: number, idBytes: number): { type?: string; base?: number; content: Buffer } {
    let bytes = this.read(offset, 2048);
    const kind = (bytes.readUInt8(0) >> 4) & 7;
    let [size, at] = [bytes.readUInt8(0) & 0xf, 1];
    for (let scale = 16; bytes.readUInt8(at - 1) & 0x80; scale *= 128) size += (bytes.readUInt8(at++) & 0x7f) * scale;
    if (size > MAX_OBJECT_BYTES) throw new Error('the object is too large');
    let base: number | undefined;
    if (kind === OFFSET_DELTA) {
      [base, at] = readVarint(bytes, at);
      base = offset - base;
    } else if (kind === NAME_DELTA) {
      base = this.index.offsetOf(bytes.toString('hex', at, at + idBytes));
      at += idBytes;
    }
    // The compressed size is not stored, and is at most a little more than the plain one.
    const longest = at + size + (size >> 3) + 128;
    if (longest > bytes.length) bytes = this.read(offset, longest);
    return { type: TYPES[kind], base, content: inflateSync(bytes.subarray(at), { maxOutputLength: size || 1 }) };
  }
}
