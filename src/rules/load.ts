import { homedir } from 'node:os';
import { emptyRules, type RuleSet, type Settings } from '../policy/input.ts';
import type { PathContext } from '../policy/rule-paths.ts';
import { resolveExisting } from '../runtime/places.ts';
import { bindingsOf } from '../text/keys.ts';
import { type CompiledSource, compileSource, readShipped } from './compiled.ts';
import { followLinks } from './links.ts';
import { checkModes } from './modes.ts';
import type { RuleFile } from './rule-file.ts';
import { findSources, type Source } from './sources.ts';
import { fileFailure } from './text-file.ts';

export interface LoadOptions {
  workspace: string;
  /** From `--rules`. */
  files?: string[];
  gated?: boolean;
  /** For a run: keep and reuse compiled files. Other commands may be inside a run, where they could not. */
  reuses?: boolean;
}

export interface LoadedRules {
  rules: RuleSet;
  /** Every file that is not shipped, whole. */
  files: RuleFile[];
  /** How many entries of the workspace's file wait for `rules trust`. */
  withheld: number;
}

async function compileSources(sources: Source[], reuses?: boolean): Promise<CompiledSource[]> {
  const compiled: CompiledSource[] = [];
  for (const source of sources) compiled.push(await compileSource(source, reuses));
  return compiled;
}

function mergeSettings(files: RuleFile[]): Settings {
  const { settings } = emptyRules();
  for (const file of files.toSorted((a, b) => Number(a.origin === 'machine') - Number(b.origin === 'machine'))) {
    for (const [section, values] of Object.entries(file.settings))
      Object.assign(settings[section as keyof Settings], values);
  }
  const rebinding = files.findLast((file) => file.settings.keys);
  const keys = rebinding && bindingsOf(settings.keys);
  if (keys && keys.flip.label === keys.panel.label) {
    throw fileFailure(
      rebinding.file,
      `[keys] gives ${keys.flip.label} to both flip and panel. Choose another for one.`,
    );
  }
  return settings;
}

export function pathContextOf(workspace: string): PathContext {
  return { workspace, home: resolveExisting(homedir()), variables: process.env };
}

export function mergeRules(files: RuleFile[], places: PathContext): RuleSet {
  const isHere = (workspace: string) =>
    resolveExisting(workspace.replace(/^~/, () => places.home)) === places.workspace;
  const rules = files
    .flatMap((file) => file.rules)
    .filter(({ workspace }) => workspace === undefined || isHere(workspace));
  const modes = files.flatMap((file) => file.modes);
  return {
    modes: [...new Set([...emptyRules().modes, ...modes.map(({ name }) => name)])],
    parents: modes.map(({ name, parent }) => [name, parent]),
    rules: followLinks(rules, places),
    programs: files.flatMap((file) => file.programs),
    tempNames: {
      sure: files.flatMap((file) => file.tempNames.sure),
      likely: files.flatMap((file) => file.tempNames.likely),
    },
    lockfiles: files.flatMap((file) => file.lockfiles),
    settings: mergeSettings(files),
  };
}

/** The rules of every source. A fault in any file is a Failure that names its place. */
export async function loadRules({ workspace, files = [], gated, reuses }: LoadOptions): Promise<LoadedRules> {
  const compiled = await compileSources(findSources(workspace, files), reuses);
  const modes = checkModes(compiled);
  const inForce: RuleFile[] = readShipped(gated);
  let withheld = 0;
  for (const file of compiled) {
    const trust = file.origin === 'workspace' ? await import('./trust.ts') : undefined;
    const part = trust && !trust.isTrusted(workspace, file.text) ? trust.tighteningPart(file, modes) : file;
    withheld += trust?.countWithheld(file, part) ?? 0;
    inForce.push(part);
  }
  return { rules: mergeRules(inForce, pathContextOf(workspace)), files: compiled, withheld };
}

/** For commands that need no rule. */
export async function loadSettings(): Promise<Settings> {
  return mergeSettings(await compileSources(findSources(undefined, [])));
}
