// What a watched file holds that is not known to be harmless.
import { canonical, entriesOf, isTable, parseDocument } from '../agents/documents.ts';
import { wordMatcher } from '../policy/globs.ts';
import type { Watch } from '../policy/types.ts';
import { parseGitConfig } from '../trust/git-config.ts';
import { pointerTarget } from './git.ts';

/** Any change to a `guarded` entry asks. The other two may be added, but not changed or removed. */
type Kind = 'guarded' | 'additions' | 'dialogs';
/** Each entry as it is shown. */
export type Entries = Map<string, Kind>;

export interface KeyRule {
  parts: ((key: string) => boolean)[];
  value?: (text: string) => boolean;
  kind: Kind | 'harmless';
}

export const UNREADABLE = 'content that does not parse: ';
const NOTHING = ['{}', '[]', 'null'];

/** From `key.key=value`, where each part is a glob. The last rule that matches decides. */
export function keyRules(watches: Watch[], isWorkspace: (key: string) => boolean): KeyRule[] {
  const rule = (kind: KeyRule['kind'], pattern: string): KeyRule => {
    const [, not, keys = '', value] = /^(!?)([^=]*)(?:=(.*))?$/s.exec(pattern) ?? [];
    const parts = keys.split('.').map((part) => (part === '{workspace}' ? isWorkspace : wordMatcher(part)));
    return { parts, value: value === undefined ? undefined : wordMatcher(value), kind: not ? 'guarded' : kind };
  };
  // A profile may list only the keys that hold code.
  const isOpen = watches.every(({ code, harmless }) => code && !harmless);
  return (['harmless', 'additions', 'dialogs', 'code'] as const)
    .flatMap((list) =>
      watches.flatMap((one) => one[list] ?? []).map((key) => rule(list === 'code' ? 'guarded' : list, key)),
    )
    .toSpliced(0, 0, ...(isOpen ? [rule('harmless', '*')] : []));
}

/** `name` is the path by which it is read. */
export function entriesIn(content: Buffer, name: string, format: Watch['format'], rules: KeyRule[]): Entries {
  const entries: Entries = new Map();
  const matching = (keys: string[]) =>
    rules.filter(({ parts }) => parts.every((fits, at) => at >= keys.length || fits(keys[at] as string)));
  function add(keys: string[], text: string, label?: string, some = matching(keys)): void {
    // In git's config, `diff.renames` must not cover the driver `diff.renames.command`.
    const covers = ({ parts }: KeyRule) =>
      parts.length === keys.length || (format === 'settings' && parts.length < keys.length);
    const kind = some.findLast((rule) => covers(rule) && (rule.value?.(text) ?? true))?.kind ?? 'guarded';
    const dotted = keys.map((key) => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key))).join('.');
    if (kind !== 'harmless') entries.set(label ?? `${dotted} = ${text}`, kind);
  }
  function descend(keys: string[], value: unknown): void {
    const some = matching(keys);
    if (
      some.length > 0 &&
      some.every(({ kind, parts, value }) => kind === 'harmless' && parts.length <= keys.length && !value)
    )
      return;
    // One server or one event at a time, so that the question names only what changed.
    const isSplit = some.some(({ parts }) => parts.length > keys.length) || (keys.length < 2 && isTable(value));
    if (isSplit && (isTable(value) || Array.isArray(value)))
      for (const [key, inner] of entriesOf(value)) descend([...keys, key], inner);
    else if (!NOTHING.includes(canonical(value))) add(keys, canonical(value), undefined, some);
  }
  if (content.length === 0) return entries;
  try {
    if (format === 'settings') descend([], parseDocument(name, content));
    else if (format === 'git')
      for (const { keys, value, written } of parseGitConfig(content)) add(keys, value, written);
    else if (format === 'pointer') add(['gitdir'], pointerTarget(name, content));
    else if (format === 'text') add(['text'], content.toString(), content.toString());
    else for (const line of content.toString().split(/\r?\n/)) if (line.trim()) add([line.trim()], '', line.trim());
  } catch {
    // Its reader may make more of it than we do.
    entries.set(UNREADABLE + content.toString('latin1'), 'guarded');
  }
  return entries;
}
