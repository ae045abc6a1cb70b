// What a command is told when it fails for a reason that planguard would have kept quiet about.
import { describe, expect, test } from 'vitest';
import { createSandbox, hasProgram, users } from '../support/sandbox.js';

const mkdir = (path) => `node -e 'fs.mkdirSync("${path}")'`;

describe.each(users)('as root: $root', ({ root }) => {
  test('a quiet refusal is announced if the command then fails, and only then', async () => {
    const box = createSandbox({ root, git: true, files: { 'node_modules/a': '', 'a.txt': 'a' } });
    box.write('probe.cjs', "try { require('fs').mkdirSync(process.env.AT) } catch {} process.exit(+process.argv[2])");
    box.write('a.txt', 'b');
    const shell = await box.shell();
    for (const [line, status] of [
      ['AT=node_modules/.cache node probe.cjs 0', 0],
      ['AT=__pycache__ node probe.cjs 3', 3],
      ['AT=node_modules/.cache WERKZEUG_RUN_MAIN=true node probe.cjs 3', 3],
      ['git diff --quiet', 1],
    ])
      expect(await shell.send(line), line).toMatchObject({ status, stderr: '' });

    const failed = await shell.send(mkdir('node_modules/.cache'));
    expect(failed.status).toBe(1);
    expect(failed.stderr).toMatch(/^planguard: refused to create the folder node_modules\/.cache: plan mode.*failed/m);
    expect((await shell.send(mkdir('__pycache__'))).stderr).toContain('refused to create the folder __pycache__');
    await shell.finish();
    const paths = ['node_modules/.cache', '__pycache__'].map(box.path);
    expect((await box.log('--blocked')).map(({ path }) => path)).toEqual(paths);
  });
});

test.runIf(hasProgram('unshare'))("a sandbox that can't start is told the way round", async () => {
  const box = createSandbox();
  await box.sh('cp "$(command -v unshare)" chrome');
  const { stderr } = await box.guarded('./chrome -U true; unshare -U true', { mode: 'agent' });
  expect(stderr).toMatch(/refused to create a namespace.*Start it with --no-sandbox/);
  expect(stderr).toMatch(/refused to create a namespace.*Run the program without its own sandbox/);
});
