// The credential stores of rules/secrets.json, at their places on this machine.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import table from '../../rules/secrets.json';
import { escapeGlob, expandBraces } from '../policy/globs.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { isWithin } from '../policy/paths.ts';
import { expandPath, fixedPartOf } from '../policy/rule-paths.ts';
import type { Places, Store } from '../policy/types.ts';
import { realPlace, statusOf } from '../runtime/real-place.ts';
import { findCopies } from './copies.ts';

const MAX_WALKED = 500;

/** The files that a hidden folder has by way of a link, such as a key that lives in a dotfiles folder. */
function targetsIn(top: string): { link: string; target: string }[] {
  const waiting = [{ link: top, target: top }];
  for (const { link, target } of waiting) {
    if (waiting.length > MAX_WALKED) break;
    try {
      for (const entry of readdirSync(target, { withFileTypes: true })) {
        const [path, isLinked] = [join(target, entry.name), entry.isSymbolicLink()];
        if (isLinked || link !== target || (entry.isDirectory() && entry.name !== 'cache'))
          waiting.push({ link: join(link, entry.name), target: isLinked ? realPlace(path, true) : path });
      }
    } catch {
      // It is a file, or is not ours to list.
    }
  }
  return waiting.filter(({ link, target }) => link !== target);
}

export function findStores(places: Places): Store[] {
  const { home } = places;
  const known = new Map<string, string | undefined>([
    ['', ''],
    [home, home],
  ]);
  /** The real place of as much of a path as exists. Most stores are missing, and share their missing folder. */
  function real(path: string): string | undefined {
    if (!known.has(path)) {
      const cut = path.lastIndexOf('/');
      const folder = real(path.slice(0, cut));
      const here = folder === undefined ? undefined : folder + path.slice(cut);
      const status = here === undefined ? undefined : statusOf(here);
      known.set(path, status?.isSymbolicLink() ? realPlace(here as string, true) : status && here);
    }
    return known.get(path);
  }
  function placed(glob: string): string[] {
    let fixed = fixedPartOf(glob);
    while (real(fixed) === undefined) fixed = fixed.slice(0, fixed.lastIndexOf('/'));
    const rest = glob.split('/').slice(fixed.split('/').length);
    return real(fixed) === fixed ? [glob] : [glob, [escapeGlob(real(fixed) as string), ...rest].join('/')];
  }
  // A variable such as KUBECONFIG may hold a list, and `/dev/null` switches a store off.
  const expand = (patterns: string[] = []) =>
    patterns
      .flatMap((pattern) => expandPath(pattern, places)?.split(/:(?=\/)/) ?? [])
      .filter((glob) => !isWithin(glob, '/dev'))
      .flatMap(expandBraces)
      .flatMap(placed);

  return table.stores.map(({ name, hidden: patterns, shown: harmless, probed }) => {
    const hidden = expand(patterns);
    const exists = hidden.some((glob) => real(glob.replace(/\/\*\*$/, '')) !== undefined || /[^/*]\*/.test(glob));
    const shown = exists ? expand(harmless) : (harmless ?? []).flatMap((pattern) => expandPath(pattern, places) ?? []);
    // Only the small folders: a browser's profile is large, and its links lead to sockets and locks.
    const folders = exists && harmless ? hidden.filter((glob) => glob.endsWith('/**')).map(fixedPartOf) : [];
    const links = folders.flatMap(targetsIn);
    const isShown = links.length > 0 ? pathMatcher(shown) : () => false;
    for (const { link, target } of links)
      if (!isShown(link) && statusOf(target)?.isFile()) hidden.push(escapeGlob(target));
    return { name, hidden, shown, isProbed: probed };
  });
}

export function withStores(places: Places): Places {
  const stores = findStores(places);
  return { ...places, stores, copies: findCopies(stores) };
}
