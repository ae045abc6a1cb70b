// One side of a change: a state, and where its content can be read.
import { readFileSync } from 'node:fs';
import { hasContentOf, readContent } from './content.ts';
import { type State, sameBytes, sameShape } from './state.ts';
import type { Store } from './store.ts';
import { readEntry, withEntry } from './tree.ts';

export interface Version {
  state: State;
  /** A file's content lies at a path of a tree, in the folder of a store, or here. With none, it is not known. */
  at?: [root: string, path: string];
  savedIn?: string;
  content?: Buffer;
}

export interface FileChange {
  path: string;
  old: Version;
  now: Version;
}

export interface Changes {
  files: FileChange[];
  /** Build output, which is not among `files`. */
  ignored?: FileChange[];
  /** What a reader of the patch should know, a sentence each. */
  notes: string[];
}

export function savedVersion(store: Store, state: State): Version {
  return { state, savedIn: state.blob && store.folder };
}

export function hasContent({ at, content, savedIn }: Version): boolean {
  return (at ?? content ?? savedIn) !== undefined;
}

/** Undefined if the content is not known, or over the limit. */
export function readVersion({ state, at, content, savedIn }: Version, limit: number): Buffer | undefined {
  if (savedIn !== undefined) return (state.size as number) <= limit ? readContent(savedIn, state) : undefined;
  return content ?? (at && readEntry(...at, limit));
}

export function isSameVersion(a: Version, b: Version): boolean {
  if (!sameShape(a.state, b.state)) return false;
  if (a.state.kind !== 'file') return true;
  if (a.state.hash && b.state.hash) return a.state.hash === b.state.hash;
  const inFile = ({ at }: Version, test: (file: string) => boolean) =>
    (at && withEntry(...at, (file, stats) => stats.isFile() && test(file))) ?? false;
  const [live, other] = a.at ? [a, b] : [b, a];
  const { savedIn, content, state } = other;
  if (!live.at) {
    const [first, second] = [a, b].map((version) => readVersion(version, Number.POSITIVE_INFINITY));
    return !!first && !!second && first.equals(second);
  }
  return inFile(live, (file) => {
    if (savedIn !== undefined) return hasContentOf(file, savedIn, state);
    return content ? readFileSync(file).equals(content) : inFile(other, (second) => sameBytes(file, second));
  });
}
