// An agent's version, from where it is installed. Starting it to ask would be slow, and would run it unguarded.
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Launch } from '../runtime/run.ts';
import { readDocument, valueAt } from './documents.ts';

const VERSION = /^\d+\.\d+\.\d+/;

/** Undefined behind a wrapper or a shim. */
export function installedVersion(command: string, { env, cwd }: Launch): string | undefined {
  const folders = command.includes('/') ? [''] : (env.PATH ?? '').split(':');
  const path = folders.map((folder) => resolve(cwd, folder, command)).find(existsSync);
  if (path === undefined) return undefined;
  const real = realpathSync(path);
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

export function isAtLeast(version: string, least: string): boolean {
  const [ours, theirs] = [version.split('.'), least.split('.')];
  return (theirs.map((part, index) => Number(ours[index]) - Number(part)).find(Boolean) ?? 0) >= 0;
}
