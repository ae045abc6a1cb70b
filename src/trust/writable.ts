// The places outside its temp folders that a run can write, and the record of those that earlier runs could.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { escapeGlob, expandBraces, spellingsOf } from '../policy/globs.ts';
import type { PolicyInput } from '../policy/input.ts';
import { folderOf, isBelow, isWithin } from '../policy/paths.ts';
import { expandPath, fixedPartOf } from '../policy/rule-paths.ts';
import type { Places } from '../policy/types.ts';
import { packageFolder, stateFolder } from '../runtime/folders.ts';
import { resolveExisting } from '../runtime/places.ts';

/** One absolute glob a line, as JSON. It outlives the runs, as what they wrote does. */
export const writableRecord: string = join(stateFolder, 'writable-v1.jsonl');

/** Every run writes there, so the record need not say so. */
const USUAL_TEMPS = ['/tmp', '/var/tmp', '/dev/shm'];

/** Each entry of these belongs to another program. */
const SHARED_FOLDERS = [
  '~/.{config,cache,local}',
  '~/.local/{bin,lib,share,state}',
  '~/bin',
  '$XDG_CONFIG_HOME',
  '$XDG_DATA_HOME',
];

export const treeGlob = (folder: string): string => `${escapeGlob(folder)}/**`;

function expandAll(patterns: string[], places: Places): string[] {
  return patterns.flatMap(spellingsOf).flatMap((pattern) => expandPath(pattern, places) ?? []);
}

/** What any shipped rule, grant or profile lets a run write, whichever agent it has. The build lists them. */
export function shippedWritable(places: Places): string[] {
  return expandAll(JSON.parse(readFileSync(join(packageFolder, 'dist/writable.json'), 'utf8')), places);
}

/** What this run's rules, answers and agent add, in any mode. Deny rules come and go, so they take nothing away. */
export function writableBy({ rules, allowances, agent, places }: PolicyInput): string[] {
  const patterns = rules.rules.flatMap(({ effect, writes = [] }) =>
    effect === 'allow' || effect === 'exception' ? writes : [],
  );
  const answered = allowances.flatMap((allowance) => (allowance.kind === 'write' ? allowance.glob : []));
  return [...expandAll(patterns, places), ...answered, ...agent.state, ...agent.scratch];
}

export function recordedWritable(): string[] {
  if (!existsSync(writableRecord)) return [];
  return readFileSync(writableRecord, 'utf8')
    .split('\n')
    .flatMap((line) => {
      try {
        return String(JSON.parse(line));
      } catch {
        // A full disk can leave half a line.
        return [];
      }
    });
}

/** `workspaces` are those that the mode in force can change. */
export function recordWritable(input: PolicyInput, workspaces: string[]): void {
  const { home, workspace, sharedTemps } = input.places;
  const temps = sharedTemps.filter((folder) => !USUAL_TEMPS.includes(folder));
  const outside = writableBy(input).filter((glob) => !isWithin(fixedPartOf(glob), workspace));
  const known = new Set(recordedWritable());
  const added = [...new Set([...outside, ...[...workspaces, ...temps].map(treeGlob)])].filter((glob) => {
    const fixed = fixedPartOf(glob);
    // With all of the home folder on record nothing would be the user's again. `homeRecorder` takes its parts.
    const coversHome = glob === treeGlob(fixed) && isWithin(home, fixed);
    return !known.has(glob) && !coversHome && !isWithin(fixed, stateFolder);
  });
  if (added.length > 0) append(added);
}

function append(globs: string[]): void {
  appendFileSync(writableRecord, `\n${globs.map((glob) => JSON.stringify(glob)).join('\n')}`, { mode: 0o600 });
}

/**
 * For a workspace that holds the home folder: records the part that a path lies in, such as ~/project, ~/.config/tool
 * or one program on PATH. A program's libraries lie around it, so a single file would be too little.
 */
export function homeRecorder(places: Places): (path: string) => void {
  const { home, workspace, variables } = places;
  const onPath = (variables.PATH ?? '').split(':').filter((folder) => folder.startsWith('/'));
  const shared = new Set(expandAll(SHARED_FOLDERS.flatMap(expandBraces), places).map(fixedPartOf).map(resolveExisting));
  const programs = new Set(onPath.map(resolveExisting));
  const known = new Set(recordedWritable());
  return (path) => {
    if (!isBelow(path, workspace) || isWithin(home, path)) return;
    let part = path;
    if (!programs.has(folderOf(path)))
      while (!shared.has(folderOf(part)) && !isWithin(home, folderOf(part))) part = folderOf(part);
    if (known.has(treeGlob(part))) return;
    append([treeGlob(part)]);
    known.add(treeGlob(part));
  };
}
