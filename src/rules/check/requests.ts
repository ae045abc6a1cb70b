// The request that the broker would make of a command or a path.
import { accessSync, constants, statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import type { CommandRequest, Places, WriteOperation, WriteRequest } from '../../policy/types.ts';
import { resolveExisting } from '../../runtime/places.ts';
import { realPlace, statusOf } from '../../runtime/real-place.ts';
import { sampleCommand } from '../sample.ts';

const FOLLOWS_LINKS = new Set<WriteOperation>(['open', 'truncate', 'chmod', 'chown', 'times']);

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
