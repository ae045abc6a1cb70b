// Where the links among watched files lead, and by way of what.
import { readdirSync } from 'node:fs';
import { escapeGlob } from '../policy/globs.ts';
import { isBelow, isWithin } from '../policy/paths.ts';
import type { Places } from '../policy/types.ts';
import { wayTo } from '../runtime/real-place.ts';

const MAX_FOLDERS = 50_000;

/** Globs for the entries that decide where a path leads, other than the folders that hold its end. */
export function turnsOf(path: string, folder: string): string[] {
  const { entries, real } = wayTo(path);
  return entries.flatMap((one) => (isBelow(one.path, folder) && !isWithin(real, one.path) ? escapeGlob(one.path) : []));
}

/** Globs for all in the workspace that the links at and below these paths pass or reach. Past the limit, that is all. */
export function linkedIn(paths: string[], { workspace, home }: Places, depth = Number.POSITIVE_INFINITY): string[] {
  const globs: string[] = [];
  const folders = new Map<string, number>();
  function follow(path: string, left: number): void {
    const { real } = wayTo(path);
    if (real !== path) globs.push(...turnsOf(path, workspace));
    if (isWithin(home, real)) return;
    if (real !== path && isBelow(real, workspace)) globs.push(`${escapeGlob(real)}/**`);
    if (left > 0 && !folders.has(real)) folders.set(real, left);
  }
  for (const path of paths) follow(path, depth);
  for (const [folder, left] of folders) {
    if (folders.size > MAX_FOLDERS) return [`${escapeGlob(workspace)}/**`];
    try {
      for (const entry of readdirSync(folder, { withFileTypes: true })) {
        const path = `${folder}/${entry.name}`;
        if (entry.isSymbolicLink()) follow(path, left - 1);
        else if (entry.isDirectory() && left > 1 && entry.name !== '.git') folders.set(path, left - 1);
      }
    } catch {
      // It is a file, or as closed to its readers as to us.
    }
  }
  return globs;
}
