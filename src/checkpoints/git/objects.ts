// Reads a repository's objects, loose and packed. A damaged one counts as missing. Alternates are not followed: the run
// could name any folder there.
import { deflateSync, inflateSync } from 'node:zlib';
import { digestFor, unlessDamaged } from './bytes.ts';
import type { Files } from './files.ts';
import { type GitObject, MAX_OBJECT_BYTES, Pack } from './pack.ts';

export function loosePath(id: string): string {
  return `objects/${id.slice(0, 2)}/${id.slice(2)}`;
}

export function decodeLoose(bytes: Buffer): GitObject {
  const plain = inflateSync(bytes, { maxOutputLength: MAX_OBJECT_BYTES });
  return { type: plain.toString('latin1', 0, plain.indexOf(32)), content: plain.subarray(plain.indexOf(0) + 1) };
}

function withHeader({ type, content }: GitObject): Buffer {
  return Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
}

export function encodeLoose(object: GitObject): Buffer {
  return deflateSync(withHeader(object), { level: 1 });
}

export function isIntact(id: string, object: GitObject): boolean {
  return digestFor(id.length / 2, withHeader(object)).toString('hex') === id;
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
