import type { Places } from '../policy/types.ts';
import { protectionOf } from '../runtime/places.ts';
import type { Pending } from './load.ts';
import type { Source } from './sources.ts';

/** A rules file may be a link into a dotfiles repository, which may be the very workspace. The workspace's own is git's to change. */
export function protecting(places: Places, sources: Source[]): Places {
  const paths = sources.flatMap(({ file, origin }) => (origin === 'workspace' ? [] : protectionOf(file)));
  return { ...places, protectedPaths: [...new Set([...places.protectedPaths, ...paths])] };
}

/** Undefined when nothing waits for the user. */
export function pendingNotice({ withheld, dropped: { length } }: Pending): string | undefined {
  const parts = [
    withheld > 0 && `ignoring ${withheld === 1 ? '1 entry that loosens' : `${withheld} entries that loosen`} in`,
    length > 0 &&
      `keeping ${length === 1 ? '1 rule' : `${length} rules`} that ${length === 1 ? 'is' : 'are'} gone from`,
  ].filter(Boolean);
  if (parts.length === 0) return undefined;
  return `${parts.join(', and ')} .planguard/rules.toml. Read it, then run \`planguard rules trust\`.`;
}
