import { escapeGlob } from '../policy/globs.ts';
import { fixedPartOf } from '../policy/rule-paths.ts';

/** A glob and, when its fixed part really lies elsewhere, its like in that place. */
export function withRealGlob(glob: string, realOf: (path: string) => string): string[] {
  if (!glob.startsWith('/')) return [glob];
  const fixed = fixedPartOf(glob);
  const real = realOf(fixed);
  return real === fixed
    ? [glob]
    : [glob, [escapeGlob(real), ...glob.split('/').slice(fixed.split('/').length)].join('/')];
}
