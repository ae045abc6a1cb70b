// Which files hold rules. Later files have the last word on a setting, but for the machine's.
import { lstatSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Origin } from '../policy/input.ts';
import { codeOf } from '../runtime/failure.ts';
import { machineConfigFolder, userConfigFolder, workspaceRulesFile } from '../runtime/folders.ts';
import { fileFailure } from './text-file.ts';

export interface Source {
  file: string;
  origin: Origin;
}

export const userRulesFile: string = join(userConfigFolder, 'rules.toml');

/** Editors keep their locks and swap files under names that start with a dot. */
export function isRulesName(name: string): boolean {
  return /^[^.].*\.toml$/is.test(name);
}

/** Rules that are there but can't be read must stop the start. */
function unlessMissing<Result>(path: string, look: () => Result): Result | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) && look();
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    throw fileFailure(path, `can't look for rules here (${codeOf(error)}). Check its owner and mode, or its link.`);
  }
}

function filesIn(folder: string, origin: Origin): Source[] {
  const names = unlessMissing(folder, () => readdirSync(folder)) ?? [];
  return names
    .filter(isRulesName)
    .sort()
    .map((name) => ({ file: join(folder, name), origin }));
}

export function findSources(workspace: string | undefined, files: string[]): Source[] {
  const own = workspace && workspaceRulesFile(workspace);
  const sources: Source[] = [
    ...filesIn(machineConfigFolder, 'machine'),
    ...filesIn(userConfigFolder, 'user'),
    ...files.map((file): Source => ({ file: resolve(file), origin: 'option' })),
    ...((own && unlessMissing(own, (): Source[] => [{ file: own, origin: 'workspace' }])) || []),
  ];
  return sources.filter(({ file }, index) => sources.findIndex((other) => other.file === file) === index);
}
