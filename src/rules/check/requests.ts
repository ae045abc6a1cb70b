// The request that the broker would make of a command or a path.
import { accessSync, constants, lstatSync, readlinkSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { CommandRequest, Places, WriteOperation, WriteRequest } from '../../policy/types.ts';
import { resolveExisting } from '../../runtime/places.ts';
import { sampleCommand } from '../sample.ts';

const MAX_LINKS = 40;
const FOLLOWS_LINKS = new Set<WriteOperation>(['open', 'truncate', 'chmod', 'chown', 'times']);

function statusOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** A program that is not installed is judged by its name alone. */
export function commandRequest(
  argv: string[],
  cwd: string,
  searchPath: string,
): { request: CommandRequest; found: boolean } {
  const [name = ''] = argv;
  const folders = name.includes('/') ? [''] : searchPath.split(':');
  const path = folders.map((folder) => resolve(cwd, folder, name)).find(isProgram);
  if (!path) return { request: sampleCommand(argv, cwd), found: false };
  return {
    request: { kind: 'command', role: 'command', argv, path, realPath: resolveExisting(path), cwd },
    found: true,
  };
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

export function isFolder(path: string): boolean {
  return statusOf(realPlace(path, true))?.isDirectory() ?? false;
}

export function writeRequest(given: string, operation: WriteOperation, places: Places): WriteRequest {
  const path = realPlace(given, FOLLOWS_LINKS.has(operation));
  const status = statusOf(path);
  let firstNew = path;
  while (!statusOf(dirname(firstNew)) && basename(firstNew) !== '') firstNew = dirname(firstNew);
  return {
    kind: 'write',
    role: 'command',
    path,
    operation,
    exists: status !== undefined,
    isFolder: status?.isDirectory() ?? operation === 'mkdir',
    ownTemp: firstNew !== path && places.sharedTemps.includes(dirname(firstNew)),
  };
}
