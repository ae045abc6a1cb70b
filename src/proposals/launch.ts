// Points a launch at another tree than the workspace: a proposal's copy, or a worktree.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { readEntry } from '../checkpoints/tree.ts';
import { isWithin } from '../policy/paths.ts';
import { resolveExisting } from '../runtime/places.ts';
import type { RunSetup } from '../runtime/run.ts';
import { findGitFolders } from '../runtime/workspace.ts';
import type { Proposal } from './proposal.ts';
import { movePaths } from './relocate.ts';

type Trees = Pick<Proposal, 'workspace' | 'copy'>;
type Environment = Record<string, string | undefined>;

/** These find planguard's own folders, wherever the workspace is. */
const UNMOVED = /^(?:HOME|TMPDIR|XDG_\w+|PLANGUARD_\w+)$/;

function namesOf(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** The folders of the workspace that a Python outside it imports from, through `pip install -e`. */
function editableFolders(workspace: string, env: Environment): string[] {
  const onPath = (env.PATH ?? '').split(':').filter(isAbsolute).map(dirname);
  const prefixes = [env.VIRTUAL_ENV, env.CONDA_PREFIX, env.HOME && join(env.HOME, '.local'), ...onPath];
  const sites = [...new Set(prefixes)]
    .flatMap((prefix) => (prefix && !isWithin(prefix, workspace) ? join(prefix, 'lib') : []))
    .flatMap((lib) => namesOf(lib).flatMap((name) => (name.startsWith('python') ? join(lib, name) : [])))
    .flatMap((python) => [join(python, 'site-packages'), join(python, 'dist-packages')]);
  const folders = sites.flatMap((site) =>
    namesOf(site)
      .filter((name) => /\.pth$|^__editable__.*finder\.py$/.test(name))
      .flatMap((name) => {
        const text = readEntry(resolveExisting(site), name, 1 << 20)?.toString() ?? '';
        if (name.endsWith('.pth')) return text.split(/\r?\n/);
        const mapping = /^MAPPING\b.*/m.exec(text)?.[0] ?? '';
        return [...mapping.matchAll(/: '([^']+)'/g)].map(([, place = '']) => dirname(place));
      }),
  );
  return [...new Set(folders.filter((folder) => isWithin(folder, workspace)))];
}

/** The environment for a program in the copy: what named the workspace names the copy. */
export function environmentFor({ workspace, copy }: Trees, env: Environment): Record<string, string> {
  const imports = [env.PYTHONPATH ?? '', ...editableFolders(workspace, env)].filter(Boolean).join(':');
  const moved: Record<string, string> = {};
  for (const [name, value] of Object.entries(imports ? { ...env, PYTHONPATH: imports } : env)) {
    const keep = UNMOVED.test(name) || value?.includes(copy);
    if (value !== undefined) moved[name] = keep ? value : movePaths(value, workspace, copy);
  }
  return moved;
}

/** Makes a tree the run's workspace, and starts the agent in the folder that matches the user's. */
function enterTree({ workspace, launch, policyInput: { places } }: RunSetup, tree: string): void {
  const inTree = (path: string) => (isWithin(path, workspace) ? join(tree, path.slice(workspace.length)) : undefined);
  const cwd = inTree(resolveExisting(launch.cwd));
  launch.cwd = cwd && existsSync(cwd) ? cwd : tree;
  launch.env.PWD = launch.cwd;
  places.workspace = tree;
  places.original = workspace;
  places.gitFolders = findGitFolders(tree);
  const mirrored = places.protectedPaths.flatMap((path) => inTree(path) ?? []);
  places.protectedPaths.push(...mirrored);
}

/** An active virtual environment, or the like, becomes the worktree's where that has one. */
export function enterWorktree(setup: RunSetup, tree: string): void {
  const { workspace, launch } = setup;
  const inPlace = (entry: string) =>
    isWithin(entry, tree) && !existsSync(entry) ? workspace + entry.slice(tree.length) : entry;
  for (const [name, value] of Object.entries(environmentFor({ workspace, copy: tree }, launch.env))) {
    const entries = value.split(':');
    if (entries.some((entry) => isWithin(entry, tree))) launch.env[name] = entries.map(inPlace).join(':');
  }
  enterTree(setup, tree);
}

export function enterCopy(setup: RunSetup, proposal: Proposal): void {
  const { launch, policyInput } = setup;
  const { workspace, copy } = proposal;
  policyInput.places.readOnlyTrees.push(workspace, ...policyInput.places.gitFolders);
  Object.assign(launch.env, environmentFor(proposal, launch.env));
  launch.argv = launch.argv.map((word) => (isWithin(word, workspace) ? movePaths(word, workspace, copy) : word));
  enterTree(setup, copy);
}
