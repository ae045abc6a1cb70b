import type { PolicyInput } from '../policy/input.ts';
import { protectionOf } from '../runtime/places.ts';
import type { LoadedRules } from './load.ts';

/** A rules file may be a link into a dotfiles repository, which may be the very workspace. */
export function withRules(
  { places }: PolicyInput,
  { rules, files }: LoadedRules,
): Pick<PolicyInput, 'rules' | 'places'> {
  const protectedPaths = [...new Set([...places.protectedPaths, ...files.flatMap(({ file }) => protectionOf(file))])];
  return { rules, places: { ...places, protectedPaths } };
}

export function untrustedNotice(withheld: number): string {
  const entries = withheld === 1 ? '1 entry that loosens' : `${withheld} entries that loosen`;
  return `ignoring ${entries} in .planguard/rules.toml. Read it, then run \`planguard rules trust\`.`;
}
