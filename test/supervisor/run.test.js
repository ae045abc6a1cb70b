import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createSandbox, planguardBin, until } from '../support/sandbox.js';

test.each([
  [['bash', '-c', 'exit 42'], 42, /^$/],
  [['bash', '-c', 'kill -TERM $$'], 143, /^$/],
  [['no-such-program'], 127, /no-such-program: command not found/],
  [['./plain.txt'], 126, /not an executable file/],
  [['./no-shebang'], 9, /^$/],
  [[], 125, /no command after `--`/],
])('%j exits with %i', async (command, status, stderr) => {
  const box = createSandbox({ files: { 'plain.txt': '' } });
  box.write('no-shebang', 'exit 9\n', 0o755);
  expect(await box.planguard(['--', ...command])).toMatchObject({ status, stderr: expect.stringMatching(stderr) });
});

test.each([
  [['--mode', 'pln', '--', 'true'], /pln.*plan/],
  [['--mode', 'build', '--', 'true'], /needs an approved plan/],
  [['--mode', 'edit', '--', 'true'], /--only/],
  [['--nonsense', '--', 'true'], /--nonsense.*--help/],
  [['--workspace', 'missing', '--', 'true'], /missing is not a folder/],
  [['--rules', 'missing.toml', '--', 'true'], /missing\.toml/],
  [['claude'], /planguard -- claude/],
  [['status'], /no run in/],
  [['mode', 'agent'], /no run in/],
  [['status', '--run', '../x'], /no run \.\.\/x/],
])('%j fails with its cause', async (args, cause) => {
  expect(await createSandbox().planguard(args)).toMatchObject({ status: 125, stderr: expect.stringMatching(cause) });
});

test('the agent starts as it would from a shell', async () => {
  const box = createSandbox();
  const look = `grep -E '^(SigIgn|SigBlk|Umask)' /proc/self/status; ulimit -n; ls /proc/self/fd; grep flags /proc/self/fdinfo/[012]
    printf '%s|' "$1" "$ODD" "$2" | od -c; cat "$3"`;
  const line = (prefix) =>
    String.raw`ulimit -Sn 333; umask 027; echo | ODD=$'\xfe=\n' ${prefix} bash -c "$0" name $'\xff' '' <(echo given) 2>&1 | cat`;
  const [plain, guarded] = await Promise.all(
    ['', `${planguardBin} --`].map((prefix) => box.run(['bash', '-c', line(prefix), look])),
  );
  expect(plain.stdout).toContain('given');
  // A pipe that was opened by name has O_LARGEFILE, which means nothing for it.
  expect({ ...guarded, stdout: guarded.stdout.replace(/(?<=flags:\t0)10000/g, '') }).toEqual(plain);
});

test('pipes pass through untouched', async () => {
  const box = createSandbox();
  const { stdout } = await box.sh(
    `head -c 5000000 /dev/urandom > ../data; cat ../data | ${planguardBin} -- cat | cmp - ../data && echo same`,
  );
  expect(stdout).toBe('same\n');
});

test.each(['SIGINT', 'SIGTERM', 'SIGHUP'])('%s reaches the agent', async (signal) => {
  const box = createSandbox();
  const child = box.start([
    planguardBin,
    '--',
    'node',
    '-e',
    `process.on('${signal}', () => process.exit(5)); console.log('ready'); process.stdin.resume()`,
  ]);
  await until(() => child.out);
  child.kill(signal);
  expect((await child.done).status).toBe(5);
});

test('mode and status work from another terminal, and each flip is logged', async () => {
  const box = createSandbox();
  const status = async () => JSON.parse((await box.planguard(['status', '--json'])).stdout);
  const shell = await box.shell();
  await shell.send('touch a');
  expect(await status()).toMatchObject({
    live: true,
    mode: 'plan',
    flipsTo: 'agent',
    blocked: 1,
    workspace: box.workspace,
  });
  expect((await box.planguard(['mode', 'agent'])).status).toBe(0);
  await shell.send('touch b');
  await box.planguard(['mode', 'ask']);
  await shell.send('touch c');
  expect((await shell.send(`node ${planguardBin} status`)).stdout).toMatch(/mode +ask/);
  expect(await shell.send(`node ${planguardBin} log --blocked`)).toMatchObject({
    stdout: expect.stringMatching(/blocked +write +a /),
    stderr: '',
  });
  expect((await shell.send(`node ${planguardBin} diff`)).stdout).toContain('diff --git a/b b/b');
  expect((await box.planguard(['plan', 'revise'])).stderr).toContain('`planguard plan revise --help`');
  expect((await shell.send(`node ${planguardBin} mode agent`)).stderr).toContain('only the user');
  expect((await box.planguard(['mode', 'agnet'])).stderr).toMatch(/agnet.*agent/);
  await shell.finish();
  expect(Object.keys(box.snapshot())).toEqual(['b']);
  expect(await status()).toMatchObject({ live: false, mode: 'ask', exitStatus: 0 });
  const records = await box.log();
  expect(records.filter(({ kind }) => kind === 'mode').map(({ detail }) => detail.to)).toEqual(['agent', 'ask']);
  expect(records).toContainEqual(
    expect.objectContaining({ kind: 'write', decision: 'allow', mode: 'agent', path: box.path('b') }),
  );
  expect(statSync(box.runFolder()).mode & 0o777).toBe(0o700);
});

test('with several live runs, a command lists them and takes --run', async () => {
  const box = createSandbox();
  const shells = [await box.shell(), await box.shell()];
  const ids = await Promise.all(shells.map(async (shell) => (await shell.send('printf $PLANGUARD_RUN')).stdout));
  const { status, stderr } = await box.planguard(['mode', 'agent']);
  expect([status, ...ids.map((id) => stderr.includes(id))]).toEqual([125, true, true]);
  await box.planguard(['mode', 'agent', '--run', ids[1]]);
  expect([(await shells[0].send('touch a')).status, (await shells[1].send('touch b')).status]).toEqual([1, 0]);
});

test('a current folder that was removed is named as the cause', async () => {
  const { status, stderr } = await createSandbox().sh(`mkdir gone; cd gone; rmdir ../gone; ${planguardBin} -- true`);
  expect([status, stderr]).toEqual([125, expect.stringContaining('no longer exists')]);
});

test('a state folder with a long path works', async () => {
  const box = createSandbox();
  const env = { XDG_STATE_HOME: box.path(`../${'long'.repeat(40)}`) };
  await box.shell({ env });
  expect((await box.planguard(['mode', 'agent'], { env })).status).toBe(0);
});
