import type { Places } from '../policy/types.ts';
import { protectionOf } from '../runtime/places.ts';

/** A rules file may be a link into a dotfiles repository, which may be the very workspace. */
export function protecting(places: Places, sources: { file: string }[]): Places {
  const paths = sources.flatMap(({ file }) => protectionOf(file));
  return { ...places, protectedPaths: [...new Set([...places.protectedPaths, ...paths])] };
}

export function untrustedNotice(withheld: number): string {
  const entries = withheld === 1 ? '1 entry that loosens' : `${withheld} entries that loosen`;
  return `ignoring ${entries} in .planguard/rules.toml. Read it, then run \`planguard rules trust\`.`;
}
