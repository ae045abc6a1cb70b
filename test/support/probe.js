// Runs a function in a process of its own, guarded or not, with the kit of probe-kit.cjs.
import { join } from 'node:path';
import { syscallNumbers } from '../../src/linux/syscalls.ts';
import { installed, isRoot, planguardBin, users } from './sandbox.js';

/** Where the guard must hold: as each user, and with what a default container denies. */
export const settings = [...users, { root: false, container: true }].map((setting) => ({
  ...setting,
  name: setting.container ? 'in a container' : setting.root ? 'as root' : isRoot ? 'as nobody' : 'as the user',
}));

/** An emulated machine does the same tests with fewer rounds. */
export const rounds = (count) => Math.ceil(count * Number(process.env.PLANGUARD_TEST_SCALE ?? 1));

let scripts = 0;

function source(value) {
  if (typeof value === 'function') return `(${value})`;
  if (value === null || typeof value !== 'object' || Array.isArray(value)) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, inner]) => `${JSON.stringify(key)}: ${source(inner)}`)}}`;
}

/** The argv of a program that calls `work(kit, input)` and prints its result as JSON. `input` may hold functions. */
export function probeArgv(box, work, input) {
  const kit = `require(${source(join(installed, 'test/support/probe-kit.cjs'))})(${source(syscallNumbers(process.arch))})`;
  const script = `const kit = ${kit};
    Promise.resolve(${source(work)}(kit, ${source(input)})).then((result) => {
      kit.fs.writeFileSync(1, JSON.stringify(result ?? null) + '\\n');
      kit.sys('exit_group', 0);
    });`;
  return [process.execPath, box.write(join(box.folder, `probe-${++scripts}.cjs`), script)];
}

export const probeLine = (box, work, input) => probeArgv(box, work, input).join(' ');

/** With no `mode` it runs unguarded. `asAgent` makes it the wrapped program, and not a command. */
export async function probe(box, work, { input, mode, asAgent = false, flags = [], ...options } = {}) {
  const argv = probeArgv(box, work, input);
  const wrapped = asAgent ? argv : ['bash', '-c', `${argv.join(' ')}; exit $?`];
  const result = await box.run(mode ? [planguardBin, '--mode', mode, ...flags, '--', ...wrapped] : argv, options);
  if (result.status !== 0) throw new Error(`the probe ended with ${result.status ?? result.signal}\n${result.stderr}`);
  box.stderr = result.stderr;
  return JSON.parse(result.stdout);
}

/** The same value for each key. */
export const each = (keys, value) => Object.fromEntries(Object.keys(keys).map((key) => [key, value]));
