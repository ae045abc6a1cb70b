// What has lately been deleted from one cache. Each file keeps a second name for a while, so that it can go back.
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { decodeName, fsPath } from '../linux/names.ts';
import { codeOf } from '../runtime/failure.ts';

/** A cache counts as emptied when at most one file is left for this many that went. */
const GONE_FOR_ONE_LEFT = 9;
/** How much is copied from a cache on another filesystem. */
const MAX_COPIED = 256 << 20;

export function statsOf(path: string): fs.Stats | undefined {
  return fs.lstatSync(fsPath(path), { throwIfNoEntry: false });
}

/** All but the folders, without following a link. */
export function* filesBelow(top: string): Generator<string> {
  const folders = [top];
  for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
    let entries: fs.Dirent<Buffer>[] = [];
    try {
      entries = fs.readdirSync(fsPath(folder), { encoding: 'buffer', withFileTypes: true });
    } catch {
      // What can't be listed is not being emptied.
    }
    for (const entry of entries) {
      const path = `${folder}/${decodeName(entry.name)}`;
      if (entry.isDirectory()) folders.push(path);
      else yield path;
    }
  }
}

function copyEntry(from: string, to: string, stats: fs.Stats): void {
  if (stats.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(fsPath(from), 'buffer'), fsPath(to));
  if (!stats.isFile()) return;
  fs.copyFileSync(fsPath(from), fsPath(to), fs.constants.COPYFILE_EXCL);
  fs.utimesSync(fsPath(to), stats.atime, stats.mtime);
}

export class Removals {
  /** A file that went could not be held. */
  isLossy = false;
  private readonly files = new Map<string, string>();
  private readonly folders = new Map<string, number>();
  private copied = 0;
  /** Before this many files have gone, too many are sure to be left. */
  private countAgainAt = 0;

  constructor(
    private readonly cache: string,
    private readonly holding: string,
  ) {}

  get isEmpty(): boolean {
    return this.files.size === 0;
  }

  add(path: string, stats: fs.Stats): void {
    if (stats.isDirectory()) return void this.folders.set(path, stats.mode);
    if (this.files.has(path)) return;
    const held = join(this.holding, `${this.files.size}`);
    if (this.isEmpty) fs.mkdirSync(this.holding, { recursive: true, mode: 0o700 });
    this.files.set(path, held);
    try {
      fs.linkSync(fsPath(path), held);
    } catch {
      this.copied += stats.size;
      try {
        if (this.copied > MAX_COPIED) this.isLossy = true;
        else copyEntry(path, held, stats);
      } catch {
        this.isLossy = true;
      }
    }
  }

  /** One file is never a whole cache, unless its folders go with it. */
  areNearlyAll(): boolean {
    const gone = this.files.size;
    if (this.isEmpty || gone + this.folders.size < 2 || gone < this.countAgainAt) return false;
    let left = 0;
    for (const path of filesBelow(this.cache)) if (!this.files.has(path) && ++left > gone) break;
    this.countAgainAt = ((gone + left) * GONE_FOR_ONE_LEFT) / (GONE_FOR_ONE_LEFT + 1);
    return gone >= this.countAgainAt;
  }

  /** The run may have put a link in a folder's place, and nothing goes back through one. */
  private restoreFolder(path: string): boolean {
    if (path === '/') return true;
    if (!this.restoreFolder(dirname(path))) return false;
    if (!statsOf(path)) fs.mkdirSync(fsPath(path), (this.folders.get(path) ?? 0o755) | 0o700);
    return statsOf(path)?.isDirectory() === true;
  }

  /** What has been made anew meanwhile stays. */
  putBack(): void {
    for (const path of [...this.folders.keys(), ...this.files.keys()]) {
      const held = this.files.get(path);
      try {
        if (this.restoreFolder(held ? dirname(path) : path) && held) fs.linkSync(held, fsPath(path));
      } catch (error) {
        if (held && codeOf(error) === 'EXDEV') this.copyBack(held, path);
      }
    }
    this.release();
  }

  private copyBack(held: string, path: string): void {
    try {
      copyEntry(held, path, fs.lstatSync(held));
    } catch {
      // The other files can still go back.
    }
  }

  release(): void {
    if (!this.isEmpty) fs.rmSync(this.holding, { recursive: true, force: true });
    this.files.clear();
    this.folders.clear();
    [this.copied, this.countAgainAt, this.isLossy] = [0, 0, false];
  }
}
