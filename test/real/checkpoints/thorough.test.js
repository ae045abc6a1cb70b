import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { killRepeatedly } from '../../checkpoints/kills.js';
import { mutatingLines, succeed } from '../../checkpoints/support.js';
import { createSandbox, installed } from '../../support/sandbox.js';

const SEED = Number(process.env.SEED ?? 11);

test.each(['rewind', 'apply'])('killed at 100 points, a %s leaves the old tree or the new one', async (kind) => {
  const { untouched, finished, halfDone } = await killRepeatedly(kind, 100, SEED);
  expect(Math.min(untouched, finished, halfDone)).toBeGreaterThan(10);
});

describe('each mutating line', () => {
  // Commits and archives would hold the present time.
  const env = { ZIPOPT: '-X', GIT_AUTHOR_DATE: '2024-02-01T10:00:00Z', GIT_COMMITTER_DATE: '2024-02-01T10:00:00Z' };

  test.each(mutatingLines())('%s', async (line) => {
    const box = createSandbox();
    await box.sh(`cd .. && bash ${join(installed, 'test/fixtures/cases/make-repo.sh')} fresh`);
    const reset = () => box.run(['bash', '-c', 'rm -rf work && cp -a fresh work'], { cwd: box.folder });
    const tree = () => box.snapshot({ skip: (name) => name === '.git' });
    await reset();
    const before = tree();
    expect(before).toHaveProperty(['data/app.db']);
    const { status } = await box.sh(line, { env });
    const direct = tree();

    await reset();
    expect((await box.guarded(line, { mode: 'agent', env })).status).toBe(status);
    expect(tree()).toEqual(direct);
    await succeed(box, 'rewind', '--yes');
    expect(tree()).toEqual(before);

    await reset();
    expect((await box.guarded(line, { mode: 'agent', flags: ['--propose'], env })).status).toBe(status);
    expect(tree()).toEqual(before);
    await succeed(box, 'apply', '--yes');
    // A new worktree arrives as a plain folder, as its pointer would lead nowhere.
    const { '.worktrees/feature/.git': pointer, ...applied } = direct;
    expect(tree()).toEqual(applied);
  });
});
