// A pack is a file of a store that holds many contents in a row. A file for each would cost more than deleting it.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { randomWords } from '../linux/system.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { append } from './append.ts';
import { hashOf, type Piece } from './state.ts';

/** A larger file is saved by chunk. */
export const MAX_PACKED = 64 * 1024;
export const MAX_REMEMBERED = 200_000;

export class Damage extends Failure {
  constructor(file: string) {
    super(`${file} is damaged, so a saved file can't be read from it.`);
  }
}

/** Unique among all stores, as they share files. */
export function newName(kind: string): string {
  return [kind, ...randomWords().map((word) => word.toString(36))].join('-');
}

export function openSaved(file: string): number {
  try {
    return openSync(file, 'r');
  } catch (error) {
    throw codeOf(error) === 'ENOENT' ? new Damage(file) : error;
  }
}

/** Writes a new pack, and each content in it once. */
export class Pack {
  readonly name: string = newName('pack');
  readonly file: string;
  private readonly pieces = new Map<string, Piece>();
  private fd: number | undefined;
  private length: number | undefined;

  constructor(folder: string) {
    this.file = join(folder, this.name);
  }

  has(hash: string): boolean {
    return this.pieces.has(hash);
  }

  add(content: Buffer, hash: string = hashOf(content)): Piece {
    const known = this.pieces.get(hash);
    if (known) return known;
    this.fd ??= openSync(this.file, 'a', 0o600);
    const piece: Piece = [this.name, this.length ?? fstatSync(this.fd).size, content.length, hash];
    // Unknown, if the write fails part of the way.
    this.length = undefined;
    append(this.fd, content);
    this.length = piece[1] + content.length;
    if (this.pieces.size === MAX_REMEMBERED) this.pieces.clear();
    this.pieces.set(hash, piece);
    return piece;
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }
}

export class PackReader {
  readonly folder: string;
  private open: { name: string; fd: number } | undefined;

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Checked against its hash, or against the content that it should be. */
  read([name, offset, size, hash]: Piece, expected?: Buffer): Buffer {
    if (this.open?.name !== name) this.close();
    this.open ??= { name, fd: openSaved(join(this.folder, name)) };
    const content = Buffer.allocUnsafe(size);
    const isWhole = readSync(this.open.fd, content, 0, size, offset) === size;
    if (isWhole && (expected ? expected.equals(content) : hashOf(content) === hash)) return content;
    throw new Damage(join(this.folder, name));
  }

  close(): void {
    if (this.open) closeSync(this.open.fd);
    this.open = undefined;
  }
}
