import { readdirSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { processBirth } from '../../src/runtime/runs.ts';
import { recordRun, runsFolderOf } from '../support/audit.js';
import { createSandbox, until } from '../support/sandbox.js';

const daysAgo = (days) => new Date(Date.now() - days * 86_400_000);

function oldRun(box, id, days, info) {
  const time = daysAgo(days).toISOString();
  const run = recordRun(box, [], { id, started: time, ended: time, ...info });
  utimesSync(run.file, daysAgo(days), daysAgo(days));
  return run;
}

/** The clean-up goes by name, so it is over once the last name has gone. */
async function keptAfterCleanUp(box) {
  const last = oldRun(box, 'z', 1000);
  const shell = await box.shell();
  await until(() => !box.exists(last.folder));
  await shell.finish();
  return readdirSync(runsFolderOf(box)).filter((name) => /^[a-y]/.test(name));
}

test('finished runs go after 30 days, and unfinished work never does', async () => {
  const box = createSandbox({ files: { 'mine.txt': 'mine' } });
  symlinkSync(box.workspace, join(oldRun(box, 'expired', 31).folder, 'link'));
  oldRun(box, 'killed-long-ago', 31, { ended: undefined });
  oldRun(box, 'ended-lately', 29, { started: daysAgo(90).toISOString() });
  oldRun(box, 'live', 90, { ended: undefined, pid: process.pid, birth: processBirth(process.pid) });
  oldRun(box, 'newer-format', 90, { v: 2 });
  box.mkdir(join(oldRun(box, 'proposed', 90).folder, 'proposal'));
  box.mkdir(join(oldRun(box, 'interrupted', 90).folder, 'journal'));
  box.write(join(runsFolderOf(box), 'half.deleted/audit.jsonl'), '');
  expect(await keptAfterCleanUp(box)).toEqual(['ended-lately', 'interrupted', 'live', 'newer-format', 'proposed']);
  expect(box.read('mine.txt')).toBe('mine');
});

test("keep_days sets the age, but not for another workspace's runs", async () => {
  const box = createSandbox();
  box.rules('[log]\nkeep_days = 2');
  oldRun(box, 'here-1', 1);
  oldRun(box, 'here-3', 3);
  oldRun(box, 'other-3', 3, { workspace: '/other' });
  oldRun(box, 'other-40', 40, { workspace: '/other' });
  box.write(join(oldRun(box, 'other-kept-a-year', 40, { workspace: '/other' }).folder, 'keep-days'), '365\n');
  expect(await keptAfterCleanUp(box)).toEqual(['here-1', 'other-3', 'other-kept-a-year']);
  expect(box.read(join(runsFolderOf(box), (await box.log())[0].run, 'keep-days'))).toBe('2\n');
});

test('short runs clean up too', async () => {
  const box = createSandbox();
  const { folder } = oldRun(box, '0-expired', 31);
  await box.guarded('true');
  expect(box.exists(folder)).toBe(false);
});
