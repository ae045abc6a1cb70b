// Each subcommand, start-up included, after a usual run and after one ten times its size.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';

export const title = 'Subcommands after a run of 200 and of 2,000 changes and refusals, against a bare Node start';

const COMMANDS = [
  '--help',
  'status',
  'doctor',
  'check -- git status',
  'check -c ls|wc',
  'rules list',
  'rules test',
  'rules suggest',
  'log',
  'log --blocked',
  'log --why file1',
  'report --out ../report.html',
  'checkpoint --list',
  'diff',
  'completions bash',
];

export async function run({ scratch, planguard, run, compare, ms, ratio }) {
  const folders = [200, 2000].map((count) => {
    const cwd = join(scratch, `${count}`);
    mkdirSync(cwd);
    const line = `for n in $(seq ${count}); do echo x > file$n; echo x > ~/file$n; done; true`;
    run([planguard, '--mode', 'agent', '--', 'bash', '-c', line], { cwd });
    return cwd;
  });
  const rows = [];
  for (const command of COMMANDS) {
    const [small, large] = folders.map((cwd) => () => run([planguard, ...command.split(' ')], { cwd }));
    const times = await compare({ node: () => run([process.execPath, '-e', '0']), small, large }, { rounds: 5 });
    rows.push({
      name: command,
      value: ['small', 'large'].map((size) => `${ms(times[size])} (${ratio(times[size], times.node)})`).join(', '),
    });
  }
  return rows;
}
