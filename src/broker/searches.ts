// A search opens what lies below the places that it names. If the floor covers all of those, its paths need no look.
// This only guesses, as the floor is under each open: a process that poses as a search gets EACCES with no explanation.
import table from '../../rules/secrets.json';
import { close, openWithoutProcLinks, ownDescriptors, procFolder, readLinkAt, readProc } from '../linux/files.ts';
import { decodeList } from '../linux/names.ts';
import { ERRNO } from '../linux/system.ts';
import { nameOf } from '../policy/paths.ts';
import { pathsNamedBy } from '../trust/owners.ts';
import type { Thread } from './caller.ts';
import type { Floor } from './floor.ts';

/** By then it has read its libraries and settings, which may lie anywhere. */
const LOOKED_AT_FIRST = 32;
/** A longer list is of files, each of which would be looked at all the same. */
const MAX_WORDS = 64;
const FOLLOWS_LINKS: Map<string, string> = new Map(Object.entries(table.followsLinks));

/** The name of the search program that a caller runs. An agent may have one built in. */
export function searcherOf({ program, argv }: Thread): string | undefined {
  return [program, argv[0] ?? ''].map(nameOf).find((name) => table.searchers.includes(name));
}

function isOnFloor(path: string, floor: Floor, now: number): boolean {
  const fd = openWithoutProcLinks(path);
  // Such a word is a pattern or an option.
  if (fd < 0) return fd === -ERRNO.ENOENT || fd === -ERRNO.ENAMETOOLONG;
  const real = readLinkAt(ownDescriptors, `${fd}`);
  close(fd);
  return typeof real === 'string' && real[0] === '/' && floor.covers(real, now);
}

function staysOnFloor(caller: Thread, floor: Floor, now: number): boolean {
  const pattern = FOLLOWS_LINKS.get(searcherOf(caller) ?? '');
  if (pattern === undefined || caller.argv.length > MAX_WORDS) return false;
  const [words, followsLinks] = [caller.argv.slice(1), new RegExp(pattern)];
  const [cwd, variables] = [readLinkAt(procFolder, `${caller.tid}/cwd`), readProc(`${caller.tid}/environ`)];
  if (typeof cwd !== 'string' || !variables) return false;
  if ([...words, ...decodeList(variables)].some((word) => followsLinks.test(word))) return false;
  return [cwd, ...new Set(pathsNamedBy(words, cwd))].every((path) => isOnFloor(path, floor, now));
}

/** Counts an open for reading, and tells whether it is one of such a search. A thread is soon forgotten. */
export function isCoveredSearch(caller: Thread, floor: Floor, now: number): boolean {
  if (++caller.reads === LOOKED_AT_FIRST) caller.isCoveredSearch = staysOnFloor(caller, floor, now);
  return caller.isCoveredSearch;
}
