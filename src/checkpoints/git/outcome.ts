// What a rewind will do to git's files, and how that is told.
import { plainLine } from '../../text/plain.ts';
import { line } from '../listing.ts';
import { inspect, NONE, type State } from '../state.ts';
import type { Step } from '../steps.ts';
import { childOf, parentOf, walk } from '../tree.ts';
import type { GitFolder } from './folder.ts';
import type { ObjectPool } from './lost-objects.ts';

export const LEFT_ALONE = 'changed outside the run too; left alone';

export const PRUNED = 'its commits are gone from the repository';

export interface Report {
  label: 'restore' | 'remove' | 'keep' | 'conflict' | 'not saved';
  /** Such as "branch main". */
  subject: string;
  /** What happened since the checkpoint. With none, `diff` says nothing. */
  past?: string;
  /** What else to know about the rewind. */
  more?: string;
}

export function short(id: string): string {
  return id.slice(0, 7);
}

export class Outcome {
  readonly steps = new Map<string, Step>();
  readonly lines: string[] = [];
  readonly notes: string[] = [];
  /** The folders with the files of new checkouts that stay. */
  readonly keptTrees: string[] = [];
  /** The checked-out branches that someone else has moved. */
  readonly committedOutside: { folder: GitFolder; branch: string; from?: string; to: string; pool: ObjectPool }[] = [];

  tell(folder: GitFolder, { label, subject, past, more }: Report): void {
    const isMain = folder.path === '.git' || (folder.path.startsWith('/') && !folder.path.includes('/modules/'));
    const place = folder.path.replace(/\/\.git$/, '');
    const what = `git ${subject}${isMain ? '' : ` in ${place}`}`;
    this.lines.push(line(label, what, plainLine([past, more].filter(Boolean).join('; '))));
    if (past) this.notes.push(plainLine(`${what}: ${past}.`));
  }

  /** Brings a path back to its saved state. False if that is not known. */
  restore(folder: GitFolder, path: string): boolean {
    const difference = folder.differences.get(path);
    if (!difference) return true;
    const { old, now } = difference;
    if (old.kind === 'file' && !old.blob) {
      this.tell(folder, { label: 'not saved', subject: `file ${path}`, more: 'its old content is not known' });
      return false;
    }
    this.steps.set(difference.path, { path: difference.path, from: now, to: old, keepsTime: path === 'index' });
    return true;
  }

  put(folder: GitFolder, name: string, to: State): void {
    const path = childOf(folder.path, name);
    this.steps.set(path, { path, from: inspect(folder.checkpoint.store.root, path), to });
  }

  /** Gives a file new content, or removes it. */
  write(folder: GitFolder, name: string, content: Buffer | undefined, mode = 0o644): void {
    const { root } = folder.checkpoint.store;
    const path = childOf(folder.path, name);
    const from = inspect(root, path);
    if (!content && (from.kind === 'none' || from.kind === 'folder')) return;
    // A folder that once held refs may be in the way of one.
    if (from.kind === 'folder') {
      walk(root, path, (inner) => {
        if (!this.steps.has(inner)) this.steps.set(inner, { path: inner, from: inspect(root, inner), to: NONE });
        return true;
      });
    }
    // A shared repository's files are as open as its folders.
    const groupWrites = (inspect(root, parentOf(path)).mode ?? 0) & 0o020 && mode & 0o200 ? 0o020 : 0;
    const to: State = { kind: 'file', mode: from.kind === 'file' ? from.mode : mode | groupWrites };
    this.steps.set(path, content ? { path, from, to, content } : { path, from, to: NONE });
  }
}
