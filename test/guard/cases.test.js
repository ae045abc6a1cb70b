// Command lines as models write them, each in a fresh copy of one repository.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createSandbox, hasProgram, installed, snapshot, users } from '../support/sandbox.js';

const cases = join(installed, 'test/fixtures/cases');
const TOOLS = ['sqlite3', 'jq', 'rg', 'python3', 'perl', 'zip', 'patch', 'file', 'strings', 'awk'];
const missing = TOOLS.filter((tool) => !hasProgram(tool));
const needsMissing = (line) =>
  line.split(/[^\w.-]+/).some((word) => missing.includes(word.replace('app.db', 'sqlite3')));
const linesOf = (name) =>
  readFileSync(join(cases, name), 'utf8')
    .trimEnd()
    .split('\n')
    .filter((line) => !needsMissing(line));
const DATE = '2024-02-01T10:00:00Z';
const env = { GIT_AUTHOR_DATE: DATE, GIT_COMMITTER_DATE: DATE };

/** `fresh()` puts a new copy in the workspace. The copy's files look touched, so git tries to refresh its index. */
async function repository(user) {
  const box = createSandbox(user);
  const noDatabase = missing.includes('sqlite3') ? 'sqlite3() { touch "$1"; }; export -f sqlite3;' : '';
  expect((await box.sh(`${noDatabase} bash ${cases}/make-repo.sh ../original`)).status).toBe(0);
  box.fresh = () => box.sh('find . -mindepth 1 -delete && cp -a ../original/. .');
  return box;
}

// These hold inode numbers, or times of day.
const isIncidental = (name) => /(^|\/)index$|^sources\.zip$|\.gz$/.test(name);
const comparable = (box) =>
  Object.entries(snapshot(box.workspace)).map(([name, value]) => [
    name,
    isIncidental(name) ? value.split(' ')[0] : value,
  ]);

describe.each(users)('root: $root', { timeout: 900_000 }, (user) => {
  test('each reading line gives in plan mode what it gives unguarded, with nothing blocked', async () => {
    const box = await repository(user);
    for (const line of linesOf('readonly.txt')) {
      await box.fresh();
      const before = box.snapshot({ times: true });
      const guarded = await box.guarded(line, { env });
      expect.soft(box.snapshot({ times: true }), line).toEqual(before);
      expect
        .soft(
          box.records().filter(({ decision, quiet }) => decision === 'deny' && !quiet),
          line,
        )
        .toEqual([]);
      expect.soft(guarded, line).toEqual(await box.sh(line, { env }));
    }
  });

  test('each changing line changes nothing in plan mode and is logged, and in agent mode does as unguarded', async () => {
    const box = await repository(user);
    const outcome = async (run) => [(await run).status, comparable(box), (await box.sh('git ls-files --stage')).stdout];
    for (const line of linesOf('mutating.txt')) {
      await box.fresh();
      const before = box.snapshot({ times: true });
      await box.guarded(line, { env });
      expect.soft(box.snapshot({ times: true }), line).toEqual(before);
      const refused = box
        .records()
        .filter(({ decision, quiet }) => decision === 'deny' && (!quiet || line.includes('sqlite3')));
      expect.soft(refused, line).not.toEqual([]);
      const untouched = box.snapshot();
      const guarded = await outcome(box.guarded(line, { env, mode: 'agent' }));
      await box.fresh();
      expect.soft(guarded, line).toEqual(await outcome(box.sh(line, { env })));
      expect.soft(box.snapshot(), line).not.toEqual(untouched);
    }
  });
});

describe.each(users)('root: $root', (user) => {
  test('a commit in a linked worktree works in agent mode and is refused in plan mode', async () => {
    const box = createSandbox({ ...user, git: true });
    await box.sh('git worktree add -q ../linked');
    const options = { cwd: box.path('../linked') };
    const line = 'git commit -q --allow-empty -m more; git rev-list --count HEAD';
    expect((await box.guarded(line, options)).stdout).toBe('1\n');
    expect(await box.guarded(line, { ...options, mode: 'agent' })).toMatchObject({ stdout: '2\n', stderr: '' });
  });

  test('devices, process substitution and a large here-string work, and are not logged as blocked', async () => {
    const box = createSandbox(user);
    const line =
      '{ echo a > /dev/null; echo b > /dev/stdout; cat <(echo c); wc -c <<< "$(printf %200000s)"; echo d > >(cat); wait $!; } | cat';
    expect(await box.guarded(line)).toMatchObject({ status: 0, stdout: 'b\nc\n200001\nd\n', stderr: '' });
    expect(await box.log('--blocked')).toEqual([]);
  });
});
