// An agent's version, from where it is installed. Starting it to ask is slow, so that is the last resort.
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Launch, RunSetup } from '../runtime/run.ts';
import { readDocument, valueAt } from './documents.ts';
import type { Profile } from './schema.ts';

const VERSION = /^\d+\.\d+\.\d+/;
const MAX_WAIT_MS = 30_000;

function realCommand(command: string, { env, cwd }: Launch): string | undefined {
  const folders = command.includes('/') ? [''] : (env.PATH ?? '').split(':');
  const path = folders.map((folder) => resolve(cwd, folder, command)).find(existsSync);
  return path && realpathSync(path);
}

/** Undefined behind a wrapper or a shim. */
export function installedVersion(command: string, launch: Launch): string | undefined {
  const real = realCommand(command, launch);
  if (real === undefined) return undefined;
  for (const folder of [dirname(real), dirname(dirname(real))]) {
    const manifest = readDocument(join(folder, 'package.json')) ?? {};
    if (valueAt(manifest, `bin.${basename(command)}`)) return VERSION.exec(String(manifest.version))?.[0];
  }
  // The makers' installers and Homebrew name the file, or a folder just above it, after the version.
  return real
    .split('/')
    .slice(-3)
    .flatMap((name) => VERSION.exec(name) ?? [])
    .at(-1);
}

/** That of the agent which an adapter starts. Of the installs that `npx` could pick, the oldest counts. */
export function wrappedVersion(command: string, profile: Profile, launch: Launch): string | undefined {
  const chosen = launch.env[profile.wrapped_variable ?? ''];
  if (chosen) return installedVersion(chosen, launch);
  const versionIn = (folder: string): string | undefined => {
    const manifest = profile.wraps
      ?.map((name) => readDocument(join(folder, 'node_modules', name, 'package.json')))
      .find(Boolean);
    if (manifest) return VERSION.exec(String(manifest.claudeCodeVersion ?? manifest.version))?.[0];
    return folder === '/' ? undefined : versionIn(dirname(folder));
  };
  const real = realCommand(command, launch);
  if (real) return versionIn(dirname(real));

  const [adapter = '', tag = 'latest'] = command.split(/(?<=.)@/);
  const cache = join(launch.env.npm_config_cache ?? `${launch.env.HOME}/.npm`, '_npx');
  const trees = [launch.cwd, ...(existsSync(cache) ? readdirSync(cache).map((name) => join(cache, name)) : [])];
  const installs = trees
    .map((tree) => join(tree, 'node_modules', adapter))
    .filter((folder) => {
      const version = readDocument(join(folder, 'package.json'))?.version;
      return version !== undefined && (tag === 'latest' || tag === version);
    });
  const global = tag === 'latest' ? realCommand(basename(adapter), launch) : undefined;
  return [...installs, ...(global ? [dirname(global)] : [])]
    .flatMap((folder) => versionIn(folder) ?? [])
    .sort((a, b) => (isAtLeast(a, b) ? 1 : -1))[0];
}

/** What the command answers to `--version`, in a read-only run of its own. */
export async function askVersion(head: string[], profile: string, setup: RunSetup): Promise<string | undefined> {
  const { runGuarded } = await import('../runtime/guarded.ts');
  const { workspace, launch } = setup;
  const signal = AbortSignal.timeout(MAX_WAIT_MS);
  const options = { workspace, cwd: launch.cwd, mode: 'ask', flags: ['--profile', profile], signal };
  const { status, stdout } = await runGuarded([...head, '--version'], options).catch(() => ({ status: 1, stdout: '' }));
  // A wrapper's own lines come first.
  return status === 0 ? /\d+\.\d+\.\d+/.exec(String(stdout).trim().split('\n').at(-1) ?? '')?.[0] : undefined;
}

export function isAtLeast(version: string, least: string): boolean {
  const [ours, theirs] = [version.split('.'), least.split('.')];
  return (theirs.map((part, index) => Number(ours[index]) - Number(part)).find(Boolean) ?? 0) >= 0;
}
