// npm's `prepare` step: builds, also in the clone that npm makes for an install from a git URL.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, lstatSync, mkdirSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const { npm_config_global_prefix: prefix = '', npm_execpath: npmScript } = process.env;
const run = (program, ...args) => execFileSync(program, args, { stdio: 'inherit' });
const npm = (...args) =>
  run(process.execPath, npmScript, ...args, '--ignore-scripts', '--global=false', '--prefix', '.');

// With --global, npm prepares the clone by installing that globally too. The clone then has no dependencies, and a
// link to it has replaced the folder that npm was filling, so both are put right here.
const target = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules/planguard');
const isLinkedClone =
  '_PACOTE_NO_PREPARE_' in process.env &&
  lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink() &&
  realpathSync(target) === realpathSync('.');

if (isLinkedClone) {
  rmSync(target);
  mkdirSync(target, { recursive: true });
}
// On Windows the command only says how to go on, which needs no build.
if (process.platform !== 'win32') {
  if (!existsSync('node_modules/rolldown')) npm('ci', '--include=dev');
  run(process.execPath, 'scripts/build.js');
}
if (isLinkedClone) {
  // npm has put --include=dev in the environment, which would outweigh --omit.
  npm('ci', '--omit=dev', '--include=prod');
  // In one step, as npm is still waiting to write there.
  const [filled, complete] = [join(target, 'node_modules'), join(target, 'complete')];
  cpSync('bin', join(target, 'bin'), { recursive: true });
  cpSync('node_modules', complete, { recursive: true, verbatimSymlinks: true });
  rmSync(filled, { recursive: true, force: true, maxRetries: 5 });
  renameSync(complete, filled);
}
