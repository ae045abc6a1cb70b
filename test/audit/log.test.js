import { appendFileSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { processBirth } from '../../src/runtime/runs.ts';
import { recordRun, runsFolderOf } from '../support/audit.js';
import { createSandbox, hasProgram, planguardBin, until } from '../support/sandbox.js';
import { startInTerminal } from '../support/terminal.js';

const UTC = { env: { TZ: 'UTC' } };

describe('the record of a real run', () => {
  test('holds every command, refusal, changed path and flip, in private', async () => {
    const box = createSandbox({ git: true });
    const shell = await box.shell();
    await shell.send('git status; echo a > a.txt; git commit -m "first try"');
    await box.planguard(['mode', 'agent']);
    await shell.send('echo b > b.txt; mv b.txt c.txt');
    const { stderr } = await shell.finish();

    expect(await box.log('--blocked')).toMatchObject([
      { v: 1, kind: 'write', mode: 'plan', path: box.path('a.txt'), argv: ['bash'], rule: 'mode:plan' },
      { kind: 'command', argv: ['git', 'commit', '-m', 'first try'], pid: expect.any(Number) },
    ]);
    const { stdout } = await box.planguard(['log']);
    expect(stdout).toMatch(/plan +allowed +run +git status\n/);
    expect(stdout).toMatch(/plan +blocked +write +a\.txt +\(bash\) +← plan mode .* \[mode:plan\]\n/);
    expect(stdout).toMatch(/mode +plan → agent, by command\n/);
    expect(stdout).toMatch(/agent +allowed +rename +b\.txt → c\.txt/);
    expect(stdout).not.toContain('\x1b');

    const [{ run }] = await box.log();
    expect(stderr).toContain(
      `planguard: blocked 2 actions. Details: planguard log --blocked --run ${run}\n  write a.txt\n  run git commit -m 'first try'\n`,
    );
    for (const name of ['', 'audit.jsonl']) expect(statSync(join(runsFolderOf(box), run, name)).mode & 0o77).toBe(0);
  });

  test('a run with nothing blocked ends in silence', async () => {
    const box = createSandbox({ git: true });
    expect(await box.guarded('git status -s')).toMatchObject({ status: 0, stderr: '' });
    expect(await box.planguard(['log', '--blocked'])).toMatchObject({
      status: 0,
      stdout: '',
      stderr: expect.stringContaining('Nothing was blocked'),
    });
  });

  test('no secret reaches the log or the summary', async () => {
    const box = createSandbox();
    const line = 'git push https://bob:hunter22@example.invalid/r; /bin/echo "$DEPLOY_TOKEN" >/dev/null; true';
    const { stderr } = await box.guarded(line, { env: { DEPLOY_TOKEN: 'plain-looking-1' } });
    const [{ run }] = await box.log();
    const stored = readFileSync(join(runsFolderOf(box), run, 'audit.jsonl'), 'utf8');
    expect(stored).toContain('["/bin/echo","***"]');
    expect(stored).not.toMatch(/hunter22|plain-looking/);
    expect(stderr).toContain('\n  run git push https://bob:***@example.invalid/r\n');
  });

  test('a flood is counted exactly, and what follows it is named', async () => {
    const box = createSandbox();
    const flood = 'for ((i = 0; i < 20000; i++)); do : > "f$i"; done 2>/dev/null; : > notes.md';
    const { stderr } = await box.guarded(flood);
    const blocked = await box.log('--blocked');
    expect(blocked.length).toBeLessThan(2000);
    expect(blocked.reduce((sum, { count = 1 }) => sum + count, 0)).toBe(20_001);
    expect(blocked.map((record) => record.path)).toContain(box.path('notes.md'));
    expect(stderr).toMatch(/blocked 20,001 actions.*\n( {2}write f\d\n){3} {2}and 19,998 more\n$/);
  });

  test('when the log can take no more, the run ends, says why, and the log still opens', async () => {
    const box = createSandbox();
    const writer = 'echo $$; for ((i = 0; ; i++)); do : > "f$((i % 10))"; done';
    const limited = ['bash', '-c', 'ulimit -f 256; exec "$@"', '-', planguardBin, '--mode', 'agent', '--'];
    const { status, stdout, stderr } = await box.run([...limited, 'bash', '-c', writer]);
    expect(status).toBe(125);
    expect(stderr).toMatch(/planguard: .*no room for the audit log/);
    await until(() => processBirth(Number(stdout)) === undefined);
    expect((await box.log('--kind', 'write')).length).toBeGreaterThan(100);
  });

  test('--follow prints records as they come, and ends with the run', async () => {
    const box = createSandbox();
    const shell = await box.shell();
    const follower = box.start([planguardBin, 'log', '--follow']);
    await until(() => follower.out.includes('live'));
    await shell.send('echo a > late.txt');
    await until(() => follower.out.includes('late.txt'));
    await shell.finish();
    expect(await follower.done).toMatchObject({ status: 0, stdout: expect.stringMatching(/exit +status 0\n$/) });
  });

  test('a suspended run does not hold up its log', async () => {
    const box = createSandbox();
    const shell = await box.shell();
    await shell.send('echo a > a.txt');
    await box.log();
    shell.kill('SIGSTOP');
    expect(await box.log('--blocked')).toHaveLength(1);
    shell.kill('SIGCONT');
    await shell.finish();
  });
});

describe('reading a log', () => {
  function sample() {
    const box = createSandbox();
    const write = (name, more) => ({
      kind: 'write',
      decision: 'allow',
      operation: 'open',
      path: box.path(name),
      ...more,
    });
    const run = recordRun(box, [
      { pid: 1, second: 0, kind: 'command', decision: 'allow', argv: ['ls'], path: '/bin/ls' },
      { pid: 2, second: 60, ...write('src/a.ts', { decision: 'deny' }) },
      { pid: 3, ...write('.git/index.lock', { decision: 'deny', quiet: true }) },
      { pid: 4, second: 120, ...write('src/[id]/.b.ts', { mode: 'agent' }) },
      { pid: 5, second: 180, ...write('src2/c.md', { mode: 'agent', operation: 'unlink' }) },
    ]);
    return { box, run };
  }

  test.each([
    ['', [1, 2, 4, 5]],
    ['--all', [1, 2, 3, 4, 5]],
    ['--blocked', [2]],
    ['--blocked --all', [2, 3]],
    ['--kind command', [1]],
    ['--kind Command,delete', [1, 5]],
    ['--mode agent --kind write', [4, 5]],
    ['--path src', [2, 4]],
    ['--path src/[id]', [4]],
    ['--path **/*.ts --path src2/', [2, 4, 5]],
    ['--since 10:01 --until 10:02', [2, 4]],
    ['--since 2027-03-01T11:02+01:00', [4, 5]],
    ['--until 2027-03-01', []],
  ])('log %s', async (flags, pids) => {
    const { stdout } = await sample().box.planguard(['log', '--json', ...flags.split(' ').filter(Boolean)], UTC);
    expect(stdout.match(/(?<="pid":)\d+/g)?.map(Number) ?? []).toEqual(pids);
  });

  test('an age counts back from now', async () => {
    const box = createSandbox();
    const ago = (minutes) => ({ kind: 'note', pid: minutes, at: Date.now() - minutes * 60_000 });
    recordRun(box, [ago(200), ago(90), ago(1)]);
    expect(await box.log('--since', '2h', '--until', '30m')).toMatchObject([{ pid: 90 }]);
  });

  test.each([
    [['--since', 'soon'], /"soon" is not a time\. Give an age/],
    [['--since', '2027-02-30'], /is not a time/],
    [['--run', 'nope'], /there is no run nope/],
    [['--kind', 'comand'], /no record of kind comand.*command, write/],
    [['--why', 'a', '--follow'], /cannot be used with/],
  ])('log %j says what is wrong', async (flags, message) => {
    expect((await sample().box.planguard(['log', ...flags])).stderr).toMatch(message);
  });

  test('a last line that was cut off is left out, and a damaged one is reported', async () => {
    const { box, run } = sample();
    truncateSync(run.file, statSync(run.file).size - 20);
    expect(await box.log()).toHaveLength(3);
    appendFileSync(run.file, '\n[]\nnull\n');
    expect(await box.planguard(['log'])).toMatchObject({ status: 0, stderr: expect.stringMatching(/3 damaged lines/) });
  });

  test('--run takes a number from the list, an agent, or a part of an id', async () => {
    const box = createSandbox();
    const record = (id, agent, day) =>
      recordRun(box, [{ kind: 'mode', reason: id }], { id, agent, started: `2027-03-0${day}T10:00:00.000Z` });
    record('run-old', 'claude', 1);
    record('run-new', 'claude', 2);
    record('run-other', 'codex', 3);
    for (const [name, id] of Object.entries({ 1: 'run-other', 3: 'run-old', claude: 'run-new', old: 'run-old' }))
      expect(await box.log('--run', name)).toMatchObject([{ reason: id }]);
    expect((await box.planguard(['log', '--run', 'run-o'])).stderr).toMatch(/several runs.*run-other.*run-old/s);
    expect((await box.planguard(['log', '--run', '4'])).stderr).toContain('there is no run 4');
  });

  test('--runs lists this workspace, and --all every one', async () => {
    const { box } = sample();
    recordRun(box, [], { id: 'run-2', workspace: '/elsewhere', ended: undefined });
    expect((await box.planguard(['log', '--runs'], UTC)).stdout).toMatch(
      /^# +RUN +STARTED.*\n1 +run-1 +2027-03-01 10:00:00 +exit 0 +claude +\S+\n$/,
    );
    expect((await box.planguard(['log', '--runs', '--all'])).stdout).toMatch(/run-2 .* killed .*\/elsewhere/);
    expect(await box.log('--runs')).toMatchObject([{ id: 'run-1', live: false }]);
  });

  test("on a terminal it has colour, and the agent's text stays text", async () => {
    const box = createSandbox();
    const text = 'a\x1b]0;title\x07\x1b[2J\n\u202eb';
    const fields = { argv: [text], path: text, rule: text, reason: text, operation: text, mode: text };
    recordRun(
      box,
      ['write', 'command', text].flatMap((kind) => [
        { kind, ...fields, decision: 'deny' },
        { kind, ...fields },
      ]),
    );
    const term = startInTerminal(box, [planguardBin, 'log'], { columns: 400 });
    await term.done;
    const output = term.output().toString();
    expect(output).toContain('\x1b[31mblocked');
    expect(output.replace(/\x1b\[\d+m/g, '')).not.toMatch(/[\x1b\x07\u202e]/);
    expect(output.trimEnd().split('\n')).toHaveLength(8);
  });

  test("the table leaves out git's objects, which --all and --json keep", async () => {
    const box = createSandbox({ git: true, files: { a: '' } });
    await box.guarded('echo new > a; git commit -qam new', { mode: 'agent' });
    const shown = async (...flags) => (await box.planguard(['log', ...flags])).stdout;
    expect(await shown()).toContain('.git/index');
    expect(await shown()).not.toContain('.git/objects/');
    for (const flag of ['--all', '--json']) expect(await shown(flag)).toContain('.git/objects/');
  });

  test('a reader that leaves early is no error', async () => {
    const box = createSandbox();
    recordRun(box, Array(20_000).fill({ kind: 'command', decision: 'allow', argv: ['ls'] }));
    expect(await box.sh(`set -o pipefail; ${planguardBin} log | head -1`)).toMatchObject({ status: 0, stderr: '' });
  });
});

describe('log --why', () => {
  const why = async (box, path, options) => (await box.planguard(['log', '--why', path], options)).stdout;

  test.skipIf(!hasProgram('sed'))('names the command, through moves and temp files, in an earlier run', async () => {
    const box = createSandbox({ files: { 'src/a.js': 'a\n', 'other.js': '' } });
    await box.guarded("sed -i s/a/b/ src/a.js; mv src lib; sh -c 'echo x > other.js'; true", { mode: 'agent' });
    await box.guarded('echo c > lib/a.js');
    const text = await why(box, 'a.js', { cwd: box.path('lib') });
    expect(text).toMatch(/blocked write lib\/a\.js[\s\S]*command sed -i s\/a\/b\/ src\/a\.js\n +under +bash -c/);
    expect(text).toMatch(/rename src → lib.*\n +command mv src lib/);
    expect(text).not.toMatch(/write src\/sed|command sh -c/);
  });

  test('finds a change that was proposed and then applied', async () => {
    const box = createSandbox({ git: true, files: { 'a.js': 'a\n' } });
    await box.guarded('echo b >> a.js', { mode: 'agent', flags: ['--propose'] });
    await box.planguard(['apply', '--yes']);
    expect(await why(box, 'a.js')).toMatch(/write a\.js .*\n +command bash -c 'echo b >> a\.js'[\s\S]* apply /);
  });

  test("works when a password is also the name of the project's folder", async () => {
    const box = createSandbox();
    await box.guarded('mkdir my-project; echo > my-project/a', { mode: 'agent', env: { DB_PASSWORD: 'my-project' } });
    expect(await why(box, 'my-project/a')).toContain('write my-project/a');
  });

  test('names the plan and step in force at each change', async () => {
    const box = createSandbox();
    const plan = (event, more) => ({ kind: 'plan', path: box.path('p.md'), detail: { event, version: 2, ...more } });
    const write = (pid) => ({ kind: 'write', decision: 'allow', operation: 'open', pid, path: box.path('a.js') });
    recordRun(box, [
      plan('submitted', { title: 'Draft' }),
      write(1),
      plan('approved', { title: 'Add retries' }),
      plan('step', { step: 1 }),
      write(2),
      plan('rejected', { withdrawn: true }),
      write(3),
      { kind: 'rewind', reason: 'restored 1 file', detail: { files: ['a.js'] } },
    ]);
    expect((await box.log('--why', 'a.js')).map(({ kind, plan }) => [kind, plan?.title])).toEqual([
      ['write', undefined],
      ['write', 'Add retries'],
      ['write', undefined],
      ['rewind', undefined],
    ]);
    expect(await why(box, 'a.js', UTC)).toContain(
      'plan    Add retries (p.md, version 2, approved 10:00:03), after step 1',
    );
  });

  test('says so when nothing changed the file', async () => {
    const box = createSandbox();
    recordRun(box, []);
    expect(await box.planguard(['log', '--why', 'a.js'])).toMatchObject({
      status: 1,
      stderr: "No change to a.js is on record in this workspace's 1 run.\n",
    });
  });
});
