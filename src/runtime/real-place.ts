import { lstatSync, readlinkSync, type Stats } from 'node:fs';
import { join } from 'node:path';

const MAX_LINKS = 40;

export function statusOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Part by part, as the kernel goes: `..` after a link leaves the link's target, and a dangling link still leads on. */
export function realPlace(path: string, followsLast: boolean): string {
  const names = path.split('/').filter(Boolean);
  let [real, links] = ['/', 0];
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(real, name);
    const follows = (followsLast || names.length > 0) && statusOf(next)?.isSymbolicLink() && links++ < MAX_LINKS;
    const target = follows ? readlinkSync(next) : undefined;
    if (target === undefined) real = next;
    else {
      names.unshift(...target.split('/').filter(Boolean));
      if (target.startsWith('/')) real = '/';
    }
  }
  return real;
}
