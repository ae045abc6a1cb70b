// One side of a change: a state, and where its content can be read.
import { readFileSync, realpathSync } from 'node:fs';
import { readPacked } from './pack.ts';
import { type State, sameBytes, sameShape } from './state.ts';
import type { Store } from './store.ts';
import { readEntry, withEntry } from './tree.ts';

export interface Version {
  state: State;
  /** A file's content lies at a path of a tree, or here. With neither, it is not known. */
  at?: [root: string, path: string];
  content?: Buffer;
}

export interface FileChange {
  path: string;
  old: Version;
  now: Version;
}

export interface Changes {
  files: FileChange[];
  /** What a reader of the patch should know, a sentence each. */
  notes: string[];
}

export function savedVersion(store: Store, state: State): Version {
  if (state.offset !== undefined) {
    return {
      state,
      // Read when asked for: a diff of a deleted tree must not hold all of it.
      get content() {
        return readPacked(store.folder, state);
      },
    };
  }
  return { state, at: state.blob ? [realpathSync.native(store.folder), state.blob] : undefined };
}

export function readVersion({ at, content }: Version, limit: number): Buffer | undefined {
  return content ?? (at && readEntry(...at, limit));
}

export function isSameVersion(a: Version, b: Version): boolean {
  if (!sameShape(a.state, b.state)) return false;
  if (a.state.kind !== 'file') return true;
  if (a.state.hash && b.state.hash) return a.state.hash === b.state.hash;
  const inFile = ({ at }: Version, test: (file: string) => boolean) =>
    (at && withEntry(...at, (file, stats) => stats.isFile() && test(file))) ?? false;
  const [known, other] = a.content ? [a.content, b] : [b.content, a];
  if (known) return other.content?.equals(known) ?? inFile(other, (file) => readFileSync(file).equals(known));
  return inFile(a, (first) => inFile(b, (second) => sameBytes(first, second)));
}
