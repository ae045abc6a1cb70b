// Follows a path part by part, as the kernel goes: `..` after a link leaves the link's target, and a dangling link
// still leads on. The broker has its own walk, which holds each part open.
import { lstatSync, readlinkSync, type Stats } from 'node:fs';
import { join } from 'node:path';

const MAX_LINKS = 40;

export interface Entry {
  path: string;
  status: Stats | undefined;
}

export interface Way {
  /** Each entry that is passed, links included. */
  entries: Entry[];
  real: string;
  /** False after too many links, or a name that is not UTF-8: the kernel would then go another way. */
  isExact: boolean;
}

export function statusOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function wayTo(path: string, followsLast = true): Way {
  const partsOf = (text: string): string[] => text.split('/').filter(Boolean);
  const way: Way = { entries: [], real: '/', isExact: path.isWellFormed() };
  const names = partsOf(path);
  for (let name = names.shift(), links = 0; name !== undefined; name = names.shift()) {
    if (name === '.') continue;
    const next = join(way.real, name);
    const status = statusOf(next);
    way.entries.push({ path: next, status });
    const isLink = (followsLast || names.length > 0) && status?.isSymbolicLink();
    if (isLink && ++links <= MAX_LINKS) {
      const target = readlinkSync(next);
      way.isExact &&= !target.includes('\ufffd');
      names.unshift(...partsOf(target));
      if (target.startsWith('/')) way.real = '/';
    } else {
      way.isExact &&= !isLink;
      way.real = next;
    }
  }
  return way;
}

export function realPlace(path: string, followsLast: boolean): string {
  return wayTo(path, followsLast).real;
}
