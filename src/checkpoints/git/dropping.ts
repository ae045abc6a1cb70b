// Picks out, on the broker's thread, the calls that may leave objects with no ref. Such a call waits until they are
// pinned, so that no `git gc` outside can come between.
import type { Caller, Change } from '../../broker/plugin.ts';
import { O } from '../../linux/files.ts';
import { nameOf } from '../../policy/paths.ts';
import { isGits } from '../coverage.ts';
import { readEntry } from '../tree.ts';
import { OBJECT_ID, unlessDamaged } from './bytes.ts';
import type { Meanings } from './meaning.ts';

const HOLDS_OBJECTS =
  /^(.*?)\/(index|packed-refs|reftable\/tables\.list|logs\/refs\/stash|(?<!\/logs\/)(?:refs\/.+|HEAD))$/s;
const MAX_COMMIT_BYTES = 64 * 1024;
/** Between two checkpoints. A program that deletes a whole repository must not wait while all its history is copied. */
const MAX_MS_FOR_OTHERS = 100;

export interface Drop {
  /** The git folder, and the file in it. */
  git: string;
  name: string;
  /** The path of what takes the file's place, if anything does. */
  source?: string;
  /** The file is a ref, other than the stash's, and goes. */
  deletes: boolean;
  /** How long the call may wait. */
  ms: number;
}

/** Whether a call on the path may have to wait. */
export function mayHoldObjects(path: string): boolean {
  return isGits(path) && HOLDS_OBJECTS.test(path);
}

export function isGit({ program }: Caller): boolean {
  return /^git(?:-|$)/.test(nameOf(program));
}

export class Drops {
  private readonly root: string;
  private readonly meanings: Meanings;
  /** All that these staged at the checkpoint is pinned. */
  private readonly indexes = new Set<string>();
  private msForOthers = MAX_MS_FOR_OTHERS;

  constructor(root: string, meanings: Meanings) {
    this.root = root;
    this.meanings = meanings;
  }

  /** At a checkpoint. */
  refresh(): void {
    this.indexes.clear();
    this.msForOthers = MAX_MS_FOR_OTHERS;
  }

  /** For a path in a git folder that has just been saved. */
  of(caller: Caller, { operation, flags = 0 }: Change, path: string, source: string | undefined): Drop | undefined {
    const replaces = operation === 'open' ? !(flags & O.O_APPEND) : /^(?:rename-to|unlink|truncate)$/.test(operation);
    const [, git, name] = (replaces && !path.endsWith('.lock') && HOLDS_OBJECTS.exec(path)) || [];
    if (git === undefined || name === undefined || !this.mayDrop(git, name, operation, source)) return undefined;
    const ms = isGit(caller) ? Number.POSITIVE_INFINITY : this.msForOthers;
    const deletes = operation === 'unlink' && name.startsWith('refs/') && name !== 'refs/stash';
    return ms > 0 ? { git, name, source, deletes, ms } : undefined;
  }

  done({ git, name, ms }: Drop, spent: number): void {
    if (Number.isFinite(ms)) this.msForOthers -= spent;
    if (name === 'index') this.indexes.add(git);
  }

  private mayDrop(git: string, name: string, operation: string, source: string | undefined): boolean {
    const old = this.meanings.lastOf(`${git}/${name}`);
    if (name === 'index')
      return (
        old !== undefined && !this.indexes.has(git) && (source === undefined || old !== this.meanings.stagedIn(source))
      );
    if (name !== 'HEAD' && !name.startsWith('refs/')) return true;
    if (old === undefined || !OBJECT_ID.test(old)) return false;
    if (operation === 'unlink') return this.meanings.packedIn(git).get(name) !== old;
    const next = source === undefined ? undefined : readEntry(this.root, source, 128)?.toString().trim();
    if (next === undefined || !OBJECT_ID.test(next)) return true;
    // No rewind moves a remote branch back.
    return next !== old && !name.startsWith('refs/remotes/') && !this.isChild(git, next, old);
  }

  /** The usual case: a new commit. */
  private isChild(git: string, id: string, parent: string): boolean {
    const loose = readEntry(this.root, `${git}/objects/${id.slice(0, 2)}/${id.slice(2)}`, MAX_COMMIT_BYTES);
    const { inflateSync } = process.getBuiltinModule('node:zlib');
    const text =
      loose && unlessDamaged(() => inflateSync(loose, { maxOutputLength: MAX_COMMIT_BYTES }).toString('latin1'));
    return text?.split('\n', 2)[1] === `parent ${parent}`;
  }
}
