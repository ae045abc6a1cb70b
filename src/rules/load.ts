import { homedir } from 'node:os';
import { emptyRules, type Rule, type RuleSet, type Settings } from '../policy/input.ts';
import { lineageOf } from '../policy/modes.ts';
import type { PathContext } from '../policy/rule-paths.ts';
import { resolveExisting } from '../runtime/places.ts';
import { bindingsOf } from '../text/keys.ts';
import { type CompiledSource, compileSource, readShipped } from './compiled.ts';
import { listHeld, outerWorkspaces } from './held.ts';
import { followLinks, type LinkMemory } from './links.ts';
import { checkModes } from './modes.ts';
import type { RuleFile } from './rule-file.ts';
import { findSources, type Source } from './sources.ts';
import { fileFailure } from './text-file.ts';

export interface LoadOptions {
  workspace: string;
  /** From `--rules`. */
  files?: string[];
  gated?: boolean;
  /** For a run: keep compiled files, and the workspace's version. Other commands may be inside a run, where they could not. */
  reuses?: boolean;
  /** Leaves out the earlier versions of the workspace's file. */
  asAccepted?: boolean;
  /** Leaves out the workspace's file as it is now, and remembers nothing of it. */
  asHeld?: boolean;
  links?: LinkMemory;
  /** The modes that the workspace's file has defined in this run. It grows. The user's rules may go on naming them. */
  workspaceModes?: Set<string>;
}

/** What the workspace's file would loosen, once the user accepts it. */
export interface Pending {
  /** How many of its entries are ignored. */
  withheld: number;
  /** The rules in force that it no longer has. */
  dropped: Rule[];
}

export interface LoadedRules {
  rules: RuleSet;
  /** Every file that is not shipped, whole. */
  files: CompiledSource[];
  pending: Pending;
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

function countsIn({ workspace, home }: PathContext): (rule: Rule) => boolean {
  return (rule) =>
    rule.workspace === undefined || resolveExisting(rule.workspace.replace(/^~/, () => home)) === workspace;
}

async function loadOuter(workspace: string, reuses: boolean): Promise<RuleFile[]> {
  const files = outerWorkspaces(workspace).map(async (outer) =>
    (await import('./outer.ts')).loadOuterRules(workspace, outer, countsIn(pathContextOf(outer)), reuses),
  );
  return (await Promise.all(files)).flat();
}

export function mergeRules(files: RuleFile[], places: PathContext, links?: LinkMemory): RuleSet {
  const rules = files.flatMap((file) => file.rules).filter(countsIn(places));
  const modes = files.flatMap((file) => file.modes);
  return {
    modes: [...new Set([...emptyRules().modes, ...modes.map(({ name }) => name)])],
    parents: modes.map(({ name, parent }) => [name, parent]),
    rules: followLinks(rules, places, links),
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
export async function loadRules(options: LoadOptions): Promise<LoadedRules> {
  const { workspace, files = [], gated, reuses = false } = options;
  const sources = findSources(workspace, files);
  const source = sources.find(({ origin }) => origin === 'workspace');
  const others = await compileSources(
    sources.filter((one) => one !== source),
    reuses,
  );
  const held = options.asAccepted ? [] : listHeld(workspace);
  const own =
    source || held.length > 0
      ? await (await import('./workspace-file.ts')).loadWorkspaceFile(
          workspace,
          options.asHeld ? undefined : source,
          reuses,
          held,
        )
      : undefined;
  const { present = [], inForce = [], earlier = [], withheld = 0, dropped = [], modeNames = [] } = own ?? {};
  const all = [...others, ...present];
  const modesOf = (some: RuleFile[]) => some.flatMap((file) => file.modes.map(({ name }) => name));
  const redefined = own?.redefined.filter((name) => !modesOf(others).includes(name)) ?? [];
  const without = (names: string[]) => (file: RuleFile) => ({
    ...file,
    modes: file.modes.filter(({ name }) => !names.includes(name)),
  });
  checkModes(
    [
      ...all,
      ...earlier.map((file, at) => ({ ...without(modesOf([...all, ...earlier.slice(0, at)]))(file), rules: [] })),
    ],
    [...modeNames, ...(options.workspaceModes ?? [])],
  );
  for (const name of modeNames) if (!modesOf(others).includes(name)) options.workspaceModes?.add(name);
  if (reuses && !options.asHeld) own?.remember();
  const counted = [...readShipped(gated), ...others, ...inForce, ...earlier.map(without(modesOf(others)))];
  const outer = await loadOuter(workspace, reuses);
  const rules = mergeRules([...counted, ...outer], pathContextOf(workspace), options.links);
  rules.modes = rules.modes.filter((mode) => !lineageOf(rules, mode).some((name) => redefined.includes(name)));
  return { rules, files: all, pending: { withheld: withheld + redefined.length, dropped } };
}

/** For commands that need no rule. */
export async function loadSettings(): Promise<Settings> {
  return mergeSettings(await compileSources(findSources(undefined, [])));
}
