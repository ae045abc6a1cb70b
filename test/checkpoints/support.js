import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { installed } from '../support/sandbox.js';

export const outsideGit = { skip: (name) => name === '.git' };

/** Runs a planguard command that must succeed, and returns its output. */
export async function succeed(box, ...args) {
  const { status, stdout, stderr } = await box.planguard(args);
  expect(status, `planguard ${args.join(' ')}: ${stdout}${stderr}`).toBe(0);
  return stdout;
}

export const rewind = (box, ...args) => succeed(box, 'rewind', '--yes', ...args);

/** The store of the sandbox's latest run. */
export function storeOf(box) {
  const runs = join(box.home, '.local/state/planguard/runs');
  const started = (id) => JSON.parse(readFileSync(join(runs, id, 'run.json'), 'utf8')).started;
  const [latest] = readdirSync(runs).sort((a, b) => started(b).localeCompare(started(a)));
  return join(runs, latest, 'checkpoints');
}

async function runLine(box, flags, line, options) {
  const result = await box.planguard([...flags, '--', 'bash', '-ec', line], options);
  expect(result.status, result.stderr).toBe(0);
  return result;
}

/** A whole run of one shell line in agent mode. */
export const change = (box, line, options) => runLine(box, ['--mode', 'agent'], line, options);
export const propose = (box, line, options) => runLine(box, ['--propose'], line, options);

export function mutatingLines() {
  return readFileSync(join(installed, 'test/fixtures/cases/mutating.txt'), 'utf8').split('\n').filter(Boolean);
}
