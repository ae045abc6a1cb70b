import { linkSync, statSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { recordRun } from '../support/audit.js';
import { createSandbox } from '../support/sandbox.js';

test('by default the report is private and leaves the workspace alone', async () => {
  const box = createSandbox();
  const { folder } = recordRun(box, []);
  expect((await box.planguard(['report'])).stdout).toBe(`${folder}/report.html\n`);
  expect(statSync(`${folder}/report.html`).mode & 0o777).toBe(0o600);
  expect(box.snapshot()).toEqual({});
  box.write('r.html', 'x'.repeat(1e6));
  await box.planguard(['report', '--out', 'r.html']);
  expect(box.read('r.html')).toBe(box.read(`${folder}/report.html`));
  expect(box.read('r.html')).toContain('Nothing was blocked.');
});

test('it writes through no link or pipe that a run could plant', async () => {
  const box = createSandbox({ files: { 'mine.txt': 'mine' } });
  recordRun(box, []);
  symlinkSync('mine.txt', box.path('soft'));
  linkSync(box.path('mine.txt'), box.path('hard'));
  await box.sh('mkfifo pipe');
  for (const name of ['soft', 'hard', 'pipe']) {
    expect(await box.planguard(['report', '--out', name])).toMatchObject({
      status: 125,
      stderr: expect.stringContaining('it is a link or a pipe'),
    });
  }
  expect(box.read('mine.txt')).toBe('mine');
  expect((await box.planguard(['report', '--out', 'no/r.html'])).stderr).toContain('its folder does not exist');
});

test('a large install and a flood keep the page small and the totals right, and hide no later change', async () => {
  const box = createSandbox();
  const write = (name, decision) => ({ kind: 'write', decision, operation: 'open', path: box.path(name), rule: 'r' });
  const many = (make) => Array.from({ length: 30_000 }, (_, index) => ({ second: index / 100, ...make(index) }));
  recordRun(box, [
    ...many((index) => write(`node_modules/p${index}/index.js`, 'allow')),
    ...many((index) => write(`f${index}`, 'deny')),
    write('src/late.js', 'allow'),
    write('late-refusal.txt', 'deny'),
  ]);
  const { stdout } = await box.planguard(['report', '--out', '-']);
  expect(stdout.length).toBeLessThan(300_000);
  for (const text of ['<b>30,001</b> blocked', 'And 29,700 more', 'src/late.js', 'late-refusal.txt']) {
    expect(stdout.includes(text), text).toBe(true);
  }
});

test('it folds what a shell line started, like refusals, and the middle of a long chain', async () => {
  const box = createSandbox({
    files: { 'deep.sh': 'if [ $1 = 0 ]; then echo > x; else sh deep.sh $(($1 - 1)); fi; true' },
  });
  await box.guarded(`sh -c 'sh deep.sh 5; touch x'; python3 -c "open('/proc/$$/oom_adj', 'w')"; true`);
  const { stdout } = await box.planguard(['report', '--out', '-']);
  const rowsIn = (id) =>
    new RegExp(`<section id="${id}">.*?</section>`, 's').exec(stdout)[0].split('class="row"').length - 1;
  expect([rowsIn('blocked'), rowsIn('commands')]).toEqual([1, 3]);
  for (const text of ['5 more steps', 'by 2 commands', 'started 7 commands', '<b>10</b> commands run'])
    expect(stdout.includes(text), text).toBe(true);
  expect(stdout).not.toMatch(/And \d+ more/);
  expect((await box.log('--all')).find(({ path }) => path?.endsWith('oom_adj'))).toMatchObject({ quiet: true });
});
