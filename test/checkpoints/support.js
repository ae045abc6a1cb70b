// What the tests of checkpoints and proposals share.
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { installed, isRoot } from '../support/sandbox.js';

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

// Few names, so that operations meet. As latin1: the last is not UTF-8.
const name = fc.constantFrom('a', 'a', 'b', 'b', 'c d', '\xff\n');
const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((parts) => parts.join('/'));
const NAMES =
  'write append replace disguise hold writeHeld truncate touch mkdir remove rename exchange chmod symlink link';
// Only root's snapshot can read a closed folder.
const MODES = [0o755, 0o700, 0o644, 0o600, 0o555, 0o444].map((mode) => (isRoot ? mode : mode | 0o500));

const operation = fc.record({
  name: fc.constantFrom(...`${NAMES} ${NAMES} write mkdir rename rename rename exchange link large`.split(' ')),
  a: path,
  b: path,
  text: fc.string({ maxLength: 12 }),
  mode: fc.constantFrom(...MODES, isRoot ? 0 : 0o700),
  target: fc.constantFrom('a', 'b', 'b/a', 'missing'),
});

const seedling = ['a/a/a', 'a/a/b', 'a/b', 'b/a', 'b/b/a', 'b/\xff\n', 'c d'].flatMap((file) => [
  { name: 'mkdir', a: file.replace(/\/?[^/]+$/, '') || '.', b: '' },
  { name: 'write', a: file, b: '', text: `${file}\n` },
]);

/** Random operations for many trees at once, each in a folder of its own, since a run takes a while to start. */
export function operationsFor(trees, { planted = false } = {}) {
  const list = fc.array(operation, { minLength: planted ? 0 : 4, maxLength: planted ? 6 : 16, size: 'max' });
  return fc.array(list, { minLength: trees, maxLength: trees }).map((lists) =>
    lists.flatMap((operations, tree) =>
      // A starting tree is one that its owner can read.
      [
        ...(planted ? seedling : []),
        ...operations.map((one) => (planted ? { ...one, mode: one.mode | 0o500 } : one)),
      ].map((one) => ({ ...one, a: `${tree}/${one.a}`, b: `${tree}/${one.b}` })),
    ),
  );
}

/** The shell line that performs them. */
export function performing(box, operations) {
  const file = box.write(join(box.folder, `${randomUUID()}.json`), JSON.stringify(operations));
  return `node ${join(installed, 'test/checkpoints/perform.cjs')} ${file}`;
}
