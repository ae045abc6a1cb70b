import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import envPaths from 'env-paths';

const paths = envPaths('planguard', { suffix: '' });

/** Where planguard is installed. Every bundle lies in its `dist`. */
export const packageFolder: string = import.meta.dirname.endsWith('/dist')
  ? dirname(import.meta.dirname)
  : join(import.meta.dirname, '../..');
export const shippedRulesFolder: string = join(packageFolder, 'rules');
export const machineConfigFolder = '/etc/planguard';
export const userConfigFolder: string = paths.config;
export const stateFolder: string = paths.log;
export const dataHome: string = paths.data;
export const runsFolder: string = join(stateFolder, 'runs');
/** Says where the last version of each large file is saved. Losing it costs only space. */
export const hintsFolder: string = join(stateFolder, 'last-saved');

/** The argv that starts planguard, for hooks and MCP servers. */
export const planguardCommand: string[] = [process.execPath, join(packageFolder, 'dist/main.cjs')];

export function workspaceRulesFile(workspace: string): string {
  return join(workspace, '.planguard/rules.toml');
}

export function sharedTempFolders(): string[] {
  const folders = [process.env.TMPDIR ?? '', '/tmp', '/var/tmp', '/dev/shm'];
  const real = new Set(folders.filter(existsSync).map((folder) => realpathSync.native(folder)));
  // A home that is also a temp folder is a home first: a new file there could be a shell's start-up file.
  if (existsSync(homedir())) real.delete(realpathSync.native(homedir()));
  return [...real];
}
