// Which files a run can reach. A grant must not rest on a file that the run could have made or can still change.

import { readlinkSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { NotReading, quoted } from '../policy/grammars/fault.ts';
import type { PolicyInput } from '../policy/input.ts';
import { isWithin } from '../policy/paths.ts';
import { createPolicy } from '../policy/policy.ts';
import type { Policy, WriteRequest } from '../policy/types.ts';
import { stateFolder } from '../runtime/folders.ts';
import { resolveExisting } from '../runtime/places.ts';
import { statusOf } from '../runtime/real-place.ts';
import { readWholeFile } from '../runtime/regular-file.ts';

const MOST_LINKS = 40;
const MOST_ENTRIES = 256;
const MOST_PATH_LENGTH = 4096;
const MOST_FILE_BYTES = 1 << 20;

interface Entry {
  path: string;
  status: Stats | undefined;
}

export interface Reach {
  /** The environment that the user started the run with. */
  readonly variables: Record<string, string | undefined>;
  readonly sharedTemps: string[];
  /** A file that was judged can be written in another mode, so the judgement ends with this one. */
  readonly dependsOnMode: boolean;
  /** The file's real path, if no mode lets the run write it, or a folder or link on the way to it. */
  ownFile(path: string): string | undefined;
  /** The same for a file or folder that a program is pointed at, with whatever may lie in it. */
  isOwnPlace(path: string): boolean;
  /** Throws unless the present mode keeps the run from changing what the path leads to. */
  requireSettled(path: string): string;
  /** The text of such a file; undefined when there is none. */
  readSettled(path: string): string | undefined;
}

/** Each entry that the kernel would pass on its way to the path, the last being the real one. */
function walk(path: string): Entry[] | undefined {
  // Such a name would reach the file system as another than the program's.
  if (!path.isWellFormed()) return undefined;
  const entries: Entry[] = [];
  const names = path.split('/');
  let [folder, links] = ['/', 0];
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    if (name === '' || name === '.') continue;
    const next = name === '..' ? dirname(folder) : join(folder, name);
    const status = statusOf(next);
    if (entries.push({ path: next, status }) > MOST_ENTRIES) return undefined;
    if (status?.isSymbolicLink()) {
      const target = readlinkSync(next);
      if (++links > MOST_LINKS || target.includes('\ufffd')) return undefined;
      names.unshift(...target.split('/'));
      if (target.startsWith('/')) folder = '/';
    } else folder = next;
  }
  return [...entries, { path: folder, status: statusOf(folder) }];
}

function readText(path: string): string {
  return new TextDecoder('utf-8', { fatal: true }).decode(readWholeFile(path, MOST_FILE_BYTES));
}

const loosestPolicies = new WeakMap<Policy, Policy>();

export function createReach(policy: Policy, input: PolicyInput, cwd: string): Reach {
  const { places } = input;
  const loosest = loosestPolicies.get(policy) ?? createPolicy({ ...input, mode: 'agent' });
  loosestPolicies.set(policy, loosest);
  // What these hold depends on the process that asks, or, in the log and the checkpoints, on what the run did.
  const shifting = ['/proc', '/dev', places.temp, resolveExisting(stateFolder)];

  function isWritable({ path, status }: Entry, by: Policy): boolean {
    if (shifting.some((folder) => isWithin(path, folder))) return true;
    if (by === loosest && path !== places.workspace && isWithin(path, places.workspace)) return true;
    const isNew = status !== undefined && (status.birthtimeMs || status.ctimeMs) >= performance.timeOrigin;
    const isFolder = status?.isDirectory() ?? false;
    const request: WriteRequest = {
      kind: 'write',
      role: 'agent',
      path,
      operation: isFolder ? 'rename-from' : 'open',
      exists: status !== undefined,
      isFolder,
      ownTemp: isNew && places.sharedTemps.some((folder) => path !== folder && isWithin(path, folder)),
    };
    return by.judge(request).decision === 'allow' || by.judge({ ...request, exists: false }).provisional === true;
  }

  function realPath(path: string, by: Policy): string | undefined {
    if (path === '/dev/null') return path;
    const entries = walk(path.startsWith('/') ? path : `${cwd}/${path}`);
    return entries?.some((entry) => isWritable(entry, by)) ? undefined : entries?.at(-1)?.path;
  }

  // Programs expand `~`, `$NAME` and `%d` in a path, and some drop `name/..` without looking at the name.
  const isLiteral = (path: string) =>
    path.length <= MOST_PATH_LENGTH && !/^~|^-$|[$%]|[^./][^/]*\/\.\.(\/|$)/.test(path);

  const reach = {
    variables: places.variables,
    sharedTemps: places.sharedTemps,
    dependsOnMode: false,
    ownFile: (path: string) => realPath(path, loosest),
    isOwnPlace(path: string) {
      const real = path.startsWith('/') && isLiteral(path) ? realPath(path, loosest) : undefined;
      if (real === undefined) return false;
      return !statusOf(real)?.isDirectory() || !isWritable({ path: join(real, 'any'), status: undefined }, loosest);
    },
    requireSettled(path: string) {
      const real = isLiteral(path) ? realPath(path, policy) : undefined;
      if (real === undefined) throw new NotReading(`${quoted(path)} could change between the check and its use`);
      reach.dependsOnMode ||= realPath(path, loosest) === undefined;
      return real;
    },
    readSettled(path: string) {
      const real = reach.requireSettled(path);
      if (real === '/dev/null') return '';
      try {
        return statusOf(real) && readText(real);
      } catch {
        throw new NotReading(`${quoted(path)} is not a readable file of UTF-8 text of up to 1 MB`);
      }
    },
  };
  return reach;
}
