// npm's `prepare` step: builds, also in the clone that npm makes for an install from a git URL.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, lstatSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const { npm_config_global: isGlobal, npm_config_prefix: prefix = '', npm_execpath: npm } = process.env;
const runNpm = (...args) =>
  execFileSync(process.execPath, [npm, ...args, '--ignore-scripts', '--global=false', '--prefix', '.'], {
    stdio: 'inherit',
  });

// With --global, npm prepares the clone by installing that globally too. So the clone has no dependencies, and a
// link to it has replaced the folder that npm was filling.
const target = join(process.env.npm_config_global_prefix ?? prefix, 'lib/node_modules/planguard');
const isLinkedClone =
  isGlobal === 'true' &&
  '_PACOTE_NO_PREPARE_' in process.env &&
  lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink() &&
  realpathSync(target) === realpathSync('.');

if (isLinkedClone) rmSync(target);
if (!existsSync('node_modules/esbuild')) runNpm('ci', '--include=dev');
await import('./build.js');
if (isLinkedClone)
  for (const part of ['node_modules', 'bin'])
    cpSync(part, join(target, part), { recursive: true, verbatimSymlinks: true });
