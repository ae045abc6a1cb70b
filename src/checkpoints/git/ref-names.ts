import { OBJECT_ID } from './objects.ts';

/** As git-check-ref-format(1) has it. A name becomes a path, and the run may have made it up. */
export function isRefName(name: string): boolean {
  const isOdd = /[^!-~\x80-\u{10ffff}]|[~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(?:\/|$)|[/.]$/u.test(name);
  return !isOdd && /^(?:refs\/|[A-Z_]+$)/.test(name);
}

export function isRefValue(value: string): boolean {
  return OBJECT_ID.test(value) || (value.startsWith('ref: ') && isRefName(value.slice(5)));
}
