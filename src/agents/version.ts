// An agent's version, from where it is installed. Starting it to ask is slow, so that is the last resort.
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Launch, RunSetup } from '../runtime/run.ts';
import { readDocument, valueAt } from './documents.ts';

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
export function wrappedVersion(command: string, wraps: string[], launch: Launch): string | undefined {
  const real = realCommand(command, launch);
  const cache = join(launch.env.npm_config_cache ?? `${launch.env.HOME}/.npm`, '_npx');
  const cached = () => (existsSync(cache) ? readdirSync(cache).map((name) => join(cache, name)) : []);
  const adapter = command.replace(/(?<=.)@.*/, '');
  const trees = real
    ? real.split('/').map((_, at, parts) => parts.slice(0, at + 1).join('/'))
    : [launch.cwd, ...cached()].filter((tree) => existsSync(join(tree, 'node_modules', adapter)));
  return trees
    .flatMap((tree) => wraps.map((name) => readDocument(join(tree, 'node_modules', name, 'package.json'))))
    .flatMap((manifest) => VERSION.exec(String(manifest?.claudeCodeVersion ?? manifest?.version)) ?? [])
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
