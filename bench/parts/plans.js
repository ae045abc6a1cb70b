import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const title = 'Plans and gates';

const FILES = 2000;

function planOf(count) {
  const files = Array.from({ length: count }, (_, index) => `- \`src/${index}.js\`: change it`).join('\n');
  return `# Plan\n\n## Steps\n1. Change them\n\n## Files\n${files}\n\n## Verification\n- \`true\`\n`;
}

export async function run(tools) {
  const { planguard, workspace, scratch, compare, ms, ratio } = tools;
  mkdirSync(join(workspace, 'src'), { recursive: true });
  for (let index = 0; index < FILES; index++) writeFileSync(join(workspace, `src/${index}.js`), `// ${index}\n`);
  writeFileSync(join(workspace, '.gitignore'), 'dist/\n');
  tools.run(['git', 'init', '-q']);
  const guarded = (line, ...flags) => tools.run([planguard, ...flags, '--', 'bash', '-c', line]);
  const plan = (...words) => tools.run([planguard, 'plan', ...words]);

  const rows = [];
  for (const count of [10, FILES]) {
    writeFileSync(join(scratch, 'plan.md'), planOf(count));
    const submit = () => guarded(`mkdir -p .planguard/plans; cp ${scratch}/plan.md .planguard/plans/`);
    const times = await compare(
      {
        plain: () => guarded('true'),
        submit,
        show: () => plan('show'),
        approve: () => plan('approve', '--yes'),
        verify: () => plan('verify'),
      },
      { rounds: 5 },
    );
    const names = {
      submit: 'a run that writes a plan',
      show: 'plan show',
      approve: 'plan approve',
      verify: 'plan verify',
    };
    for (const [key, name] of Object.entries(names)) {
      rows.push({
        name: `${name}, ${count} files`,
        value: `${ms(times[key])}, ${ratio(times[key], times.plain)} an empty run`,
        target: '',
      });
    }
  }

  // Timed inside the run, so that the copy that --gated makes is not counted.
  const search = (...flags) =>
    Number(
      guarded(
        's=$(date +%s%N); for i in 1 2 3 4 5; do grep -rc none src >/dev/null; done; echo $(($(date +%s%N) - s))',
        ...flags,
      ),
    );
  const slowdown = tools.median([1, 2, 3].map(() => search('--gated') / search()));
  return [
    ...rows,
    { name: `grep over ${FILES} small files, gated`, value: `${ratio(slowdown, 1)} plan mode`, target: '' },
  ];
}
