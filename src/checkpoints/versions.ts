// One side of a change: a state, and where its content can be read.
import { readFileSync, realpathSync } from 'node:fs';
import { readPacked } from './pack.ts';
import { type State, sameBytes, sameShape } from './state.ts';
import type { Store } from './store.ts';
import { readEntry, withEntry } from './tree.ts';

export interface Version {
  state: State;
  /** A file's content lies at a path of a tree, in the pack of a store, or here. With none, it is not known. */
  at?: [root: string, path: string];
  packedIn?: string;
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
  if (state.offset !== undefined) return { state, packedIn: store.folder };
  return { state, at: state.blob ? [realpathSync.native(store.folder), state.blob] : undefined };
}

export function hasContent({ at, content, packedIn }: Version): boolean {
  return (at ?? content ?? packedIn) !== undefined;
}

/** The content, unless it is a file of its own. */
function bytesOf({ state, content, packedIn }: Version): Buffer | undefined {
  return packedIn === undefined ? content : readPacked(packedIn, state);
}

export function readVersion(version: Version, limit: number): Buffer | undefined {
  return bytesOf(version) ?? (version.at && readEntry(...version.at, limit));
}

export function isSameVersion(a: Version, b: Version): boolean {
  if (!sameShape(a.state, b.state)) return false;
  if (a.state.kind !== 'file') return true;
  if (a.state.hash && b.state.hash) return a.state.hash === b.state.hash;
  const inFile = ({ at }: Version, test: (file: string) => boolean) =>
    (at && withEntry(...at, (file, stats) => stats.isFile() && test(file))) ?? false;
  const [ofA, ofB] = [bytesOf(a), bytesOf(b)];
  if (ofA && ofB) return ofA.equals(ofB);
  const known = ofA ?? ofB;
  if (known) return inFile(ofA ? b : a, (file) => readFileSync(file).equals(known));
  return inFile(a, (first) => inFile(b, (second) => sameBytes(first, second)));
}
