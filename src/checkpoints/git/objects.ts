// Reads a repository's objects, loose and packed. A damaged one counts as missing. Alternates are not followed: the run
// could name any folder there.
import { deflateSync, inflateSync } from 'node:zlib';
import type { Files } from './files.ts';
import { type GitObject, MAX_OBJECT_BYTES, Pack } from './pack.ts';

export const OBJECT_ID = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/;

export function loosePath(id: string): string {
  return `objects/${id.slice(0, 2)}/${id.slice(2)}`;
}

export function decodeLoose(bytes: Buffer): GitObject {
  const plain = inflateSync(bytes, { maxOutputLength: MAX_OBJECT_BYTES });
  return { type: plain.toString('latin1', 0, plain.indexOf(32)), content: plain.subarray(plain.indexOf(0) + 1) };
}

/** The object's loose file, unless it is not what its id promises. */
export function encodeLoose(id: string, { type, content }: GitObject): Buffer | undefined {
  const plain = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
  return digestFor(id.length / 2, plain).toString('hex') === id ? deflateSync(plain, { level: 1 }) : undefined;
}

export function digestFor(idBytes: number, bytes: Buffer): Buffer {
  return process.getBuiltinModule('node:crypto').hash(idBytes === 20 ? 'sha1' : 'sha256', bytes, 'buffer');
}

/** What the work gives, or undefined if it meets bytes that make no sense. */
export function unlessDamaged<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export class Objects {
  private readonly files: Files;
  private opened?: Pack[];

  /** `files` start at the common git folder. */
  constructor(files: Files) {
    this.files = files;
  }

  private get packs(): Pack[] {
    this.opened ??= this.files
      .list('objects/pack')
      .filter((path) => path.endsWith('.pack'))
      .flatMap((path) => unlessDamaged(() => new Pack(this.files, path.slice(0, -5))) ?? []);
    return this.opened;
  }

  has(id: string): boolean {
    const isPacked = this.packs.some(({ index }) => unlessDamaged(() => index.offsetOf(id)) !== undefined);
    return isPacked || this.files.kind(loosePath(id)) === 'file';
  }

  get(id: string): GitObject | undefined {
    for (const pack of this.packs) {
      const object = unlessDamaged(() => pack.get(id));
      if (object) return object;
    }
    return unlessDamaged(() => decodeLoose(this.files.read(loosePath(id)) as Buffer));
  }
}
