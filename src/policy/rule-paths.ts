import { escapeGlob, splitGlob } from './globs.ts';
import { normalized } from './paths.ts';
import type { Places } from './types.ts';

export type PathContext = Pick<Places, 'workspace' | 'home' | 'variables'>;

export const VARIABLE = /(?<!\\)\$(?:([A-Z_][A-Z\d_]*)|\{(\w+)(?::-([^{}]*))?\})/g;

const XDG_DEFAULTS: Record<string, string> = {
  XDG_CACHE_HOME: '~/.cache',
  XDG_CONFIG_HOME: '~/.config',
  XDG_DATA_HOME: '~/.local/share',
  XDG_STATE_HOME: '~/.local/state',
};

/** A rule's path as an absolute glob. Undefined when it names a variable that has no value. */
export function expandPath(pattern: string, places: PathContext): string | undefined {
  if (pattern.startsWith('@')) return pattern;
  let complete = true;
  const substitute = (text: string): string =>
    text.replace(VARIABLE, (_, bare?: string, braced?: string, fallback?: string) => {
      const name = bare ?? braced ?? '';
      const value = name === 'HOME' ? places.home : places.variables[name];
      if (typeof value === 'string' && value) return escapeGlob(value);
      const otherwise = fallback ?? XDG_DEFAULTS[name];
      complete &&= otherwise !== undefined;
      return substitute(otherwise ?? '');
    });
  const glob = substitute(pattern).replace(/^~(?=\/|$)/, () => escapeGlob(places.home));
  if (!complete) return undefined;
  const absolute = normalized(glob.startsWith('/') ? glob : `${escapeGlob(places.workspace)}/${glob}`);
  return pattern.endsWith('/') ? `${absolute}**` : absolute;
}

/** The longest path that a glob spells out before its first wildcard. */
export function fixedPartOf(glob: string): string {
  const braces = glob.search(/(?<!\\)\{/);
  const { texts } = splitGlob(braces < 0 ? glob : `${glob.slice(0, braces)}*`);
  const [head = ''] = texts;
  return texts.length === 1 ? head : head.slice(0, head.lastIndexOf('/')) || '/';
}

/** An absolute glob as a rule's path, in which a `$` would start a variable. */
export function quoteVariables(glob: string): string {
  return glob.replace(/\\.|\$/gs, (found) => (found === '$' ? '\\$' : found));
}
