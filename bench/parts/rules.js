// How the cost of a verdict grows with the number of rules, and what the rules commands take.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { importSource } from '../../scripts/bundle.js';

export const title = 'Rules';

const VERDICTS = 20_000;

// Many programs, one program with many subcommands, folders, and globs with no fixed start.
const SHAPES = [
  (n) => `[[allow]]\ncommand = "tool${n} show"`,
  (n) => `[[deny]]\ncommand = "git task${n}"`,
  (n) => `[[allow]]\ncommand = "git get${n}-*"`,
  (n) => `[[deny]]\nwrite = "src/part${n}/**"`,
  (n) => `[[prompt]]\nwrite = "**/*.kind${n}"`,
];
const rulesText = (count) => Array.from({ length: count }, (_, n) => SHAPES[n % SHAPES.length](n)).join('\n');

async function loadPolicyCode({ root }) {
  process.chdir(root);
  const code = {};
  for (const name of ['policy/policy', 'rules/compile', 'rules/load', 'rules/sample']) {
    Object.assign(code, await importSource(`src/${name}.ts`));
  }
  return code;
}

async function verdictRows(tools) {
  const code = await loadPolicyCode(tools);
  const places = { workspace: '/work', home: '/home/user', variables: {} };
  const requests = {
    command: ['git status -s', 'git task1 x', 'git get2-all', 'tool0 show 1', 'grep -rn x .', 'other x'].map((line) =>
      code.sampleCommand(line.split(' '), '/work'),
    ),
    write: ['src/part3/a.js', 'src/lib/deep/a.kind4', 'src/lib/a.js', '.planguard/plans/a.md'].map((path) =>
      code.sampleWrite(`/work/${path}`),
    ),
  };
  const policyOf = (count) => {
    const files = [...code.compileShipped(tools.root).always, code.compileRules(rulesText(count), 'bench', 'user')];
    return code.createPolicy(code.bareInput('plan', code.mergeRules(files, places), places));
  };
  const [small, large] = [policyOf(100), policyOf(10_000)];
  const rows = [];
  for (const [kind, list] of Object.entries(requests)) {
    const judgeAll = (policy) => () => {
      for (let n = 0; n < VERDICTS; n++) policy.judge(list[n % list.length]);
    };
    const times = await tools.compare({ small: judgeAll(small), large: judgeAll(large) });
    const each = (total) => `${((total / VERDICTS) * 1000).toFixed(1)} µs`;
    const value = `${tools.ratio(times.large, times.small)} (${each(times.large)} against ${each(times.small)})`;
    rows.push({ name: `a ${kind}'s verdict, 10,000 rules against 100`, value, target: 'at most 2x' });
  }
  return rows;
}

async function commandRows({ planguard, scratch, run, compare, ms }) {
  const rows = [];
  for (const count of [0, 100, 10_000]) {
    const file = join(scratch, `${count}.toml`);
    writeFileSync(file, rulesText(count));
    const flags = count > 0 ? ['--rules', file] : [];
    const times = await compare(
      {
        'a run': () => run([planguard, ...flags, '--', 'true']),
        check: () => run([planguard, 'check', ...flags, '-c', 'git log | head']),
        list: () => run([planguard, 'rules', 'list', ...flags]),
        test: () => run([planguard, 'rules', 'test', ...flags]),
      },
      { rounds: 3 },
    );
    const value = Object.entries(times)
      .map(([name, time]) => `${name} ${ms(time)}`)
      .join(', ');
    rows.push({ name: `with ${count.toLocaleString('en')} rules of the user's`, value });
  }
  return rows;
}

async function reloadRow({ planguard, home, workspace, env, time, median, ms }) {
  mkdirSync(join(home, '.config/planguard'), { recursive: true });
  const shell = spawn(planguard, ['--', 'bash'], { cwd: workspace, env, stdio: ['pipe', 'pipe', 'ignore'] });
  const statusOfLs = async () => {
    shell.stdin.write('ls; echo $?\n');
    return Number(String(await once(shell.stdout, 'data')));
  };
  const times = [];
  for (let round = 0; round < 7; round++) {
    const denies = round % 2 === 0;
    await statusOfLs();
    const saveAndWait = async () => {
      writeFileSync(join(home, '.config/planguard/rules.toml'), denies ? '[[deny]]\ncommand = "ls"' : '');
      while (((await statusOfLs()) !== 0) !== denies) await sleep(10);
    };
    times.push(await time(saveAndWait));
  }
  shell.stdin.end();
  await once(shell, 'close');
  return {
    name: 'from a save to the rule in force',
    value: `${ms(median(times))} (slowest ${ms(Math.max(...times))})`,
    target: 'under 1 s',
  };
}

export async function run(tools) {
  return [...(await verdictRows(tools)), ...(await commandRows(tools)), await reloadRow(tools)];
}
