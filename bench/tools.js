// What each part of the benchmark is given.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

export const median = (values) => percentile(values, 0.5);

/** Tools around a scratch folder with a home and a workspace in it. */
export function createTools() {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'pg-bench-')));
  const [home, workspace] = [join(scratch, 'home'), join(scratch, 'work')];
  for (const folder of [home, workspace]) mkdirSync(folder);
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: home,
    LANG: 'C.UTF-8',
    TERM: 'xterm-256color',
    GIT_AUTHOR_NAME: 'Bench',
    GIT_COMMITTER_NAME: 'Bench',
    EMAIL: 'bench@example.invalid',
  };

  /** Runs a program to its end, and returns its output. A failure would make its time meaningless, so it throws. */
  const run = ([program, ...args], { status = 0, ...options } = {}) => {
    const result = spawnSync(program, args, {
      cwd: workspace,
      encoding: 'utf8',
      maxBuffer: 2 ** 30,
      ...options,
      env: { ...env, ...options.env },
    });
    if (result.status === status) return result.stdout;
    throw new Error(`${[program, ...args].join(' ')} ended with ${result.error ?? result.status}\n${result.stderr}`);
  };

  const time = async (work) => {
    const start = performance.now();
    await work();
    return performance.now() - start;
  };

  /** The median milliseconds of each contender. They take turns, so that drift in the machine falls on all alike. */
  const compare = async (contenders, { rounds = 7, before = () => {} } = {}) => {
    const times = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
    for (let round = 0; round <= rounds; round++) {
      for (const [name, work] of Object.entries(contenders)) {
        await before(name);
        const elapsed = await time(work);
        // The first round warms the caches.
        if (round > 0) times[name].push(elapsed);
      }
    }
    return Object.fromEntries(Object.entries(times).map(([name, list]) => [name, median(list)]));
  };

  return {
    root,
    planguard: join(root, 'bin/planguard'),
    toolsFolder: process.env.PLANGUARD_TOOLS ?? '/var/tmp/planguard-tools',
    scratch,
    home,
    workspace,
    env,
    run,
    time,
    compare,
    median,
    percentile,
    ms: (value) => `${value.toFixed(value < 10 ? 2 : 0)} ms`,
    ratio: (value, base) => `${(value / base).toFixed(2)}x`,
    remove: () => rmSync(scratch, { recursive: true, force: true }),
  };
}
