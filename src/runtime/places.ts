import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import type { AgentAccess, Places } from '../policy/types.ts';
import { machineConfigFolder, packageFolder, sharedTempFolders, stateFolder, userConfigFolder } from './folders.ts';
import { findGitFolders } from './workspace.ts';

/** Resolves the links in as much of a path as exists. */
export function resolveExisting(path: string): string {
  const absolute = resolve(path);
  if (existsSync(absolute)) return realpathSync.native(absolute);
  return join(resolveExisting(dirname(absolute)), basename(absolute));
}

/** A path's real place and each link on the way there: replacing one of those would replace the path. */
export function protectionOf(path: string): string[] {
  const names = new Set([resolveExisting(path)]);
  let below = '';
  for (let part = resolve(path); part !== '/'; part = dirname(part)) {
    below = join(basename(part), below);
    names.add(join(resolveExisting(dirname(part)), below));
  }
  return [...names];
}

function programFiles(): string[] {
  const own = ['bin', 'dist', 'rules', 'node_modules', 'package.json'].map((name) => join(packageFolder, name));
  // Installed as a dependency, planguard's libraries lie beside it.
  const parent = dirname(packageFolder);
  const hoisted = basename(parent) === 'node_modules' && !existsSync(join(packageFolder, 'node_modules/koffi'));
  return [...own, ...(hoisted ? [parent] : []), process.execPath];
}

/** Of the tmux that planguard runs in. `$TMUX` has two numbers after it. */
export function tmuxSocket(): string | undefined {
  return process.env.TMUX?.split(',')[0];
}

export function findPlaces(workspace: string, temp: string, ruleFiles: string[]): Places {
  const guarded = [machineConfigFolder, userConfigFolder, stateFolder, ...ruleFiles];
  return {
    workspace,
    home: resolveExisting(homedir()),
    temp,
    sharedTemps: sharedTempFolders(),
    gitFolders: findGitFolders(workspace),
    protectedPaths: [...new Set([...guarded, ...programFiles()].flatMap(protectionOf))],
    readOnlyTrees: [],
    variables: { ...process.env, PLANGUARD_TMUX_SOCKET: tmuxSocket() },
  };
}

export function noAgentAccess(): AgentAccess {
  return { state: [], likelyState: [], scratch: [], quiet: [], sockets: [], localPorts: [] };
}
