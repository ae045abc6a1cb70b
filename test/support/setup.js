// Copies the build to a folder that a non-root user can read, wherever the checkout is.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export default function setup(project) {
  if (process.env.PLANGUARD_INSTALLED) return project.provide('installed', process.env.PLANGUARD_INSTALLED);
  const installed = mkdtempSync(join(tmpdir(), 'planguard-build-'));
  chmodSync(installed, 0o755);
  const parts = [
    'bin',
    'dist',
    'rules',
    'test',
    'types',
    'node_modules',
    'package.json',
    'src',
    'scripts',
    'vitest.config.js',
  ];
  try {
    execFileSync('cp', ['-alf', ...parts, installed], { stdio: 'ignore' });
  } catch {
    execFileSync('cp', ['-a', '--remove-destination', ...parts, installed]);
  }
  project.provide('installed', installed);
  return () => rmSync(installed, { recursive: true, force: true });
}
