// The names of refs, and the files that list them.
import { decodeName } from '../../linux/names.ts';
import { isGits } from '../coverage.ts';
import { OBJECT_ID } from './bytes.ts';

const KINDS = {
  'refs/heads/': 'branch ',
  'refs/tags/': 'tag ',
  'refs/remotes/': 'remote branch ',
  'refs/stash': 'the stash',
};
const PACKED_REF = /^([0-9a-f]{40}|[0-9a-f]{64}) (refs\/[^\n]+)\n(?:\^[0-9a-f]{40,64}\n)?/gm;

/** As git-check-ref-format(1) has it. A name becomes a path, and the run may have made it up. */
export function isRefName(name: string): boolean {
  const isOdd = /[^!-~\x80-\u{10ffff}]|[~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(?:\/|$)|[/.]$/u.test(name);
  return !isOdd && /^(?:refs\/|[A-Z_]+$)/.test(name);
}

export function isRefValue(value: string): boolean {
  return OBJECT_ID.test(value) || (value.startsWith('ref: ') && isRefName(value.slice(5)));
}

/** `text` is all that `packed-refs` says of the ref. Damaged lines are left out. */
export function packedRefsIn(content: Buffer = Buffer.alloc(0)): { name: string; id: string; text: string }[] {
  return [...decodeName(content).matchAll(PACKED_REF)]
    .map(([text, id, name]) => ({ text, id: id as string, name: name as string }))
    .filter(({ name }) => isRefName(name));
}

/** The file names in a `tables.list`, oldest first. */
export function tablesIn(content: Buffer | undefined): string[] {
  return content?.toString().match(/^\w[\w.-]*$/gm) ?? [];
}

/** For people. */
export function describeRef(name: string): string {
  const [prefix = '', kind = 'ref '] = Object.entries(KINDS).find(([start]) => name.startsWith(start)) ?? [];
  return kind + name.slice(prefix.length);
}

/** The git folder, if the path is the file that lists its packed refs or its tables. */
export function gitFolderOfList(path: string): string | undefined {
  return isGits(path) ? /^(.*)\/(?:packed-refs|reftable\/tables\.list)$/s.exec(path)?.[1] : undefined;
}
