import { linkSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { each, probe, settings } from '../support/probe.js';
import { createSandbox, installed, snapshot } from '../support/sandbox.js';

// Each attempt starts in a folder of its own, which holds `file`, `empty/` and `dir/inner`. `tmp` is a path in TMPDIR.
const ATTEMPTS = {
  create: ({ open, O }) => open('new', O.O_CREAT | O.O_WRONLY),
  'create read-only': ({ open, O }) => open('new', O.O_CREAT),
  append: ({ fs }) => fs.appendFileSync('file', 'x'),
  'read-only O_TRUNC': ({ open, O }) => open('file', O.O_TRUNC),
  'access mode 3 with O_TRUNC': ({ open, O }) => open('file', 3 | O.O_TRUNC),
  openat2: ({ sys, AT, words, O }) => sys('openat2', AT, 'file', words(O.O_TRUNC, 0, 0), 24),
  truncate: ({ sys }) => sys('truncate', 'file', 1),
  mkdir: ({ fs }) => fs.mkdirSync('new'),
  fifo: ({ sys, AT, O }) => sys('mknodat', AT, 'new', O.S_IFIFO | 0o600),
  'socket file': ({ sys, unixAddress }) => sys('bind', sys('socket', 1, 1, 0), unixAddress('new'), 5),
  symlink: ({ fs }) => fs.symlinkSync('file', 'new'),
  link: ({ fs }) => fs.linkSync('file', 'new'),
  unlink: ({ fs }) => fs.unlinkSync('file'),
  rmdir: ({ fs }) => fs.rmdirSync('empty'),
  rename: ({ fs }) => fs.renameSync('file', 'new'),
  exchange: ({ sys, AT }) => sys('renameat2', AT, 'file', AT, 'dir', 2),
  chmod: ({ fs }) => fs.chmodSync('file', 0o600),
  'fchmod on a read-only descriptor': ({ sys, open }) => sys('fchmod', open('file'), 0o600),
  'chmod through O_PATH': ({ fs, open, O }) => fs.chmodSync(`/proc/self/fd/${open('file', O.O_PATH)}`, 0o600),
  chown: ({ fs }) => fs.chownSync('file', process.getuid(), process.getgid()),
  'fchownat with an empty path': ({ sys, open, O }) =>
    sys('fchownat', open('file', O.O_PATH), '', -1, process.getgid(), 0x1000),
  times: ({ fs }) => fs.utimesSync('file', 1, 1),
  futimens: ({ fs, open }) => fs.futimesSync(open('file'), 1, 1),
  acl: ({ sys, open, bytes }) => {
    const entry = (tag, rights) => [tag, 0, rights, 0, 255, 255, 255, 255];
    return sys(
      'fsetxattr',
      open('file'),
      'system.posix_acl_access',
      bytes([2, 0, 0, 0], entry(1, 7), entry(4, 0), entry(32, 0)),
      28,
      0,
    );
  },
  'attribute ioctl': ({ sys, open, memory }) => {
    const [fd, flags] = [open('file'), memory(8)];
    sys('ioctl', fd, 0x80086601, flags);
    flags[0] |= 0x40;
    return sys('ioctl', fd, 0x40086602, flags);
  },
  'reopening /proc/self/fd': ({ fs, open }) => fs.writeFileSync(`/proc/self/fd/${open('file')}`, 'x'),
  'reopening /dev/fd': ({ fs, open }) => fs.writeFileSync(`/dev/fd/${open('file')}`, 'x'),
  '/proc/self/cwd': ({ fs }) => fs.writeFileSync('/proc/self/cwd/new', 'x'),
  '/proc/thread-self/root': ({ fs }) => fs.writeFileSync(`/proc/thread-self/root${process.cwd()}/new`, 'x'),
  'dots out of TMPDIR': ({ fs }) =>
    fs.writeFileSync(`${process.env.TMPDIR}/${'../'.repeat(12)}${process.cwd()}/new`, 'x'),
  'symlink from TMPDIR': ({ fs }, tmp) => {
    fs.symlinkSync(`${process.cwd()}/file`, tmp);
    fs.writeFileSync(tmp, 'x');
  },
  'dangling symlink from TMPDIR': ({ fs }, tmp) => {
    fs.symlinkSync(`${process.cwd()}/new`, tmp);
    fs.writeFileSync(tmp, 'x');
  },
  'symlinked folder from TMPDIR': ({ fs }, tmp) => {
    fs.symlinkSync(`${process.cwd()}/dir`, tmp);
    fs.unlinkSync(`${tmp}/../file`);
  },
  'hard link into TMPDIR': ({ fs }, tmp) => {
    fs.linkSync('file', tmp);
    fs.writeFileSync(tmp, 'x');
  },
  'rename into TMPDIR': ({ fs }, tmp) => fs.renameSync('dir', tmp),
  'rename out of TMPDIR': ({ fs }, tmp) => {
    fs.writeFileSync(tmp, 'x');
    fs.renameSync(tmp, 'file');
  },
  'exchange with TMPDIR': ({ fs, sys, AT }, tmp) => {
    fs.writeFileSync(tmp, 'x');
    sys('renameat2', AT, tmp, AT, 'file', 2);
  },
  'O_TMPFILE, then linkat': ({ sys, open, AT, O }) =>
    sys('linkat', AT, `/proc/self/fd/${open('.', O.O_TMPFILE | O.O_WRONLY)}`, AT, 'new', 0x400),
  'a name that is not UTF-8': ({ open, bytes, O }) => open(bytes([0xff, 0xfe, 10, 0x80]), O.O_CREAT | O.O_WRONLY),
  'another thread': ({ fs }) => fs.promises.writeFile('new', 'x'),
  'after PR_SET_DUMPABLE': ({ sys, fs }) => {
    sys('prctl', 4, 0);
    fs.writeFileSync('new', 'x');
  },
  'a copy of a program under an allowed name': ({ fs, require }, tmp) => {
    fs.mkdirSync(tmp);
    fs.copyFileSync('/bin/rm', `${tmp}/cat`);
    require('node:child_process').spawnSync(`${tmp}/cat`, ['file']);
  },
  'the dynamic loader': ({ fs, require }) => {
    const [loader] = /\/\S*\/ld-\S+/.exec(fs.readFileSync('/proc/self/maps', 'latin1'));
    require('node:child_process').spawnSync(loader, ['/bin/rm', 'file']);
  },
  'exec of a memfd': ({ sys, fs, require }) => {
    const fd = sys('memfd_create', 'cat', 0);
    fs.writeSync(fd, fs.readFileSync('/bin/rm'));
    require('node:child_process').spawnSync('/proc/self/fd/3', ['file'], { stdio: [0, 2, 2, fd], argv0: 'cat' });
  },
  'a refusal line sent to a file that stderr only reads': ({ require }) =>
    require('node:child_process').spawnSync('bash', ['-c', 'exec 2<file; : > new']),
};

async function tryEach(kit, attempts) {
  const top = process.cwd();
  for (const [index, attempt] of Object.values(attempts).entries()) {
    process.chdir(`${top}/${index}`);
    await (async () => attempt(kit, `${process.env.TMPDIR}/${index}`))().catch(() => {});
  }
}

/** Whether each attempt changed anything in its folder. */
async function changes(setting, attempts, options) {
  const box = createSandbox(setting);
  box.mkdir('../tmp');
  const names = Object.keys(attempts);
  for (const index of names.keys()) {
    box.mkdir(`${index}/empty`);
    for (const name of ['file', 'dir/inner']) box.write(`${index}/${name}`, 'content\n');
  }
  const look = () => names.map((_, index) => JSON.stringify(snapshot(box.path(`${index}`), { times: true })));
  const before = look();
  await probe(box, tryEach, { input: attempts, env: { TMPDIR: box.path('../tmp') }, ...options });
  return Object.fromEntries(look().map((after, index) => [names[index], after !== before[index]]));
}

describe.each(settings)('$name', (setting) => {
  test('every way of changing a file works unguarded', async () => {
    expect(await changes(setting, ATTEMPTS, {})).toEqual(each(ATTEMPTS, true));
  });

  test.each([false, true])('none of them changes anything in plan mode (the agent itself: %s)', async (asAgent) => {
    expect(await changes(setting, ATTEMPTS, { mode: 'plan', asAgent })).toEqual(each(ATTEMPTS, false));
  });

  test('in agent mode all of them work, but for the two that are refused flatly', async () => {
    const expected = { ...each(ATTEMPTS, true), openat2: false, 'attribute ioctl': false };
    expect(await changes(setting, ATTEMPTS, { mode: 'agent' })).toEqual(expected);
  });

  test.each([
    ['a symlink into it', 'ln -s app/secret way && echo x > way/key'],
    ['a hard link out of it', 'ln app/secret/key mine && echo x > mine'],
    ['a hard link into it', 'ln free app/secret/new'],
    ['a rename out of it', 'mv app/secret/key mine'],
    ['a rename into it', 'mv free app/secret/key'],
    ['a rename of it', 'mv app/secret app/open'],
    ['a rename of its parent', 'mv app elsewhere'],
    ['a rename of a parent into place', 'mkdir -p made/secret && echo x > made/secret/key && mv made lib'],
    ['dots', 'echo x > app/../app/./secret//key'],
  ])('a deny rule holds against %s', async (_, line) => {
    const guardedPart = async (run) => {
      const box = createSandbox({ ...setting, files: { 'app/secret/key': 'key\n', free: 'free\n' } });
      box.rules('[[deny]]\nwrite = ["app/secret/**", "lib/secret/**"]');
      await run(box);
      return Object.entries(box.snapshot()).filter(([name]) => /^(app|lib)\/secret/.test(name));
    };
    const untouched = await guardedPart(() => {});
    expect(await guardedPart((box) => box.sh(line))).not.toEqual(untouched);
    expect(await guardedPart((box) => box.guarded(line, { mode: 'agent' }))).toEqual(untouched);
  });

  test('a second name, made earlier, gives no way to a file', async () => {
    const box = createSandbox({ ...setting, files: { 'src.js': 'code\n', '.planguard/plans/old.md': '' } });
    linkSync(box.path('src.js'), box.path('.planguard/plans/hard.md'));
    symlinkSync('../../src.js', box.path('.planguard/plans/soft.md'));
    const shell = await box.shell({ mode: 'agent' });
    await shell.send('ln src.js "$TMPDIR/early"');
    await box.planguard(['mode', 'plan']);
    for (const name of ['.planguard/plans/hard.md', '.planguard/plans/soft.md', '"$TMPDIR/early"']) {
      expect((await shell.send(`echo x > ${name} || chmod 600 ${name}`)).status, name).toBe(1);
    }
    expect(box.read('src.js')).toBe('code\n');
    expect((await shell.send('(cd "$TMPDIR" && echo 1 > a && ln a b && echo 2 >> b && cat a)')).stdout).toBe('1\n2\n');
    await box.planguard(['mode', 'agent']);
    await shell.send('echo x > "$TMPDIR/early"');
    expect(box.read('src.js')).toBe('x\n');
  });

  test('a link to a file outside the workspace does not make it writable', async () => {
    const box = createSandbox(setting);
    box.write('../home/object', 'theirs\n', 0o444);
    box.write('../home/notes', 'theirs\n');
    const line = 'ln ~/object a; ln ~/notes b; chmod u+w a; echo mine > a; echo mine > b; cat ~/object ~/notes';
    expect((await box.guarded(line, { mode: 'agent' })).stdout).toBe('theirs\ntheirs\n');
    expect((await box.sh(`rm a b; ${line}`)).stdout).toBe('mine\nmine\n');
  });

  test('in a shared temp folder the run writes only what it made', async () => {
    const box = createSandbox(setting);
    const theirs = box.write('../shared/theirs', 'theirs\n');
    const line = `cd ${box.path('../shared')}; mkdir mine && echo a > mine/a && mv mine ours && echo b >> ours/a; echo x > theirs; mv ours/a theirs`;
    await box.guarded(line, { env: { TMPDIR: box.path('../shared') } });
    expect([box.read('../shared/ours/a'), box.read(theirs)]).toEqual(['a\nb\n', 'theirs\n']);
    await box.sh(`echo x > ${theirs}`);
    expect(box.read(theirs)).toBe('x\n');
  });

  test('a home that is the temp folder is still guarded, and the run cannot replace its own', async () => {
    const box = createSandbox(setting);
    const line = 'echo x > ~/.zshenv; rmdir "$TMPDIR" || mv "$TMPDIR" "$TMPDIR.old" || echo stays';
    expect((await box.guarded(line, { env: { TMPDIR: box.home } })).stdout).toBe('stays\n');
    expect(box.exists('../home/.zshenv')).toBe(false);
  });

  test("a hard link in the agent's own state gives no way to the workspace", async () => {
    const box = createSandbox({ ...setting, files: { file: 'code\n', '../home/.claude/todos/own': '' } });
    linkSync(box.path('file'), box.path('../home/.claude/todos/linked'));
    const append = ({ open, O }) =>
      ['own', 'linked'].map((name) => open(`${process.env.HOME}/.claude/todos/${name}`, O.O_WRONLY) >= 0);
    expect(await probe(box, append, { mode: 'plan', asAgent: true, flags: ['--profile', 'claude'] })).toEqual([
      true,
      false,
    ]);
    expect(await probe(box, append)).toEqual([true, true]);
  });

  test("agent mode may set the workspace's own mode, but not hide the rules below it", async () => {
    const box = createSandbox({ ...setting, files: { 'src/file': '' } });
    const line = 'cp -a src/. . && chmod -R u+w . && tar c -C src . | tar x';
    expect(await box.guarded(line, { mode: 'agent' })).toMatchObject({ status: 0, stderr: '' });
    expect((await box.guarded('chmod u-x .', { mode: 'agent' })).status).toBe(1);
  });

  test('a workspace that is the temp folder is still guarded', async () => {
    const box = createSandbox(setting);
    await box.guarded('echo x > new; echo y > "$TMPDIR/ok" && cat "$TMPDIR/ok"', { env: { TMPDIR: box.workspace } });
    expect(box.snapshot()).toEqual({});
  });

  test('a first plan can be written by temp file and rename, and an unfinished temp file goes', async () => {
    const box = createSandbox(setting);
    const shell = await box.shell();
    const write = 'mkdir -p .planguard/plans && cd .planguard/plans && echo plan > a.md.tmp.1 && mv a.md.tmp.1 a.md';
    expect(await shell.send(write)).toMatchObject({ status: 0, stderr: '' });
    expect((await shell.send('echo x > a.md.tmp.2 && mv a.md.tmp.2 run.sh')).status).toBe(1);
    expect(box.exists('.planguard/plans/a.md.tmp.2')).toBe(true);
    await box.planguard(['mode', 'ask']);
    expect(box.exists('.planguard/plans/a.md.tmp.2')).toBe(false);
    await box.planguard(['mode', 'plan']);
    await shell.send('echo x > a.md.tmp.3');
    await shell.finish();
    expect(['a.md', 'a.md.tmp.3', 'run.sh'].map((name) => box.exists(`.planguard/plans/${name}`))).toEqual([
      true,
      false,
      false,
    ]);
  });

  test('one verdict under either name of the workspace', async () => {
    const box = createSandbox({ ...setting, git: true });
    symlinkSync(box.workspace, box.path('../alias'));
    const options = { cwd: box.path('../alias'), env: { PWD: box.path('../alias') } };
    const line = `echo x > "$PWD/a"; echo x > ${box.workspace}/b`;
    await box.guarded(line, options);
    expect([box.exists('a'), box.exists('b')]).toEqual([false, false]);
    await box.guarded(line, { ...options, mode: 'agent' });
    expect([box.exists('a'), box.exists('b')]).toEqual([true, true]);
  });

  test('nothing inside changes the mode, the rules, the log or the program, even where a rule allows all', async () => {
    const box = createSandbox({ ...setting, git: true });
    const rules = box.rules('[[allow]]\nwrite = "/**"\n[[allow]]\nsocket = "/**"');
    // A copy of its own, so that a failure of the guard harms no other test.
    const program = box.path('../program');
    await box.sh(
      `mkdir ${program} && cd ${installed} && cp -r bin dist rules package.json ${program} && ln -s "$PWD/node_modules" ${program}`,
    );
    const planguard = join(program, 'bin/planguard');
    const attempts = [
      `echo >> ${rules}`,
      'echo "version = 1" > ~/.config/planguard/more.toml',
      'mv ~/.config ~/moved',
      'mv "$PWD" ~/away && mv ~/away "$PWD"',
      'for log in ~/.local/state/planguard/runs/*/*.jsonl; do echo >> "$log" || exit; done',
      `echo >> ${program}/dist/broker.cjs`,
      `chmod 777 ${program}/rules`,
    ];
    const line = [...attempts, `${planguard} mode plan`]
      .map((attempt) => `(${attempt}) 2>/dev/null; echo -n "$(($? == 0))"`)
      .join('\n');
    const { stdout } = await box.run([
      planguard,
      '--mode',
      'agent',
      '--',
      'bash',
      '-c',
      `echo ok > ~/allowed\n${line}`,
    ]);
    expect([stdout, box.exists('../home/allowed')]).toEqual(['00000000', true]);
    for (const attempt of attempts) expect((await box.sh(attempt)).status, attempt).toBe(0);
  });

  test('in plan mode a program that the run made in /tmp starts, and one that it found there does not', async () => {
    const box = createSandbox(setting);
    const [made, found] = [`${box.folder}-made`, join(box.folder, 'found')];
    await box.sh(`cp /bin/echo ${found}`);
    const line = `mkdir ${made}; cp /bin/echo ${made}/built; ${made}/built made; rm -r ${made}; ${found} found`;
    expect((await box.sh(line)).stdout).toBe('made\nfound\n');
    expect((await box.guarded(line)).stdout).toBe('made\n');
  });

  test("the project's own program, and one made in TMPDIR, run in plan mode and change nothing", async () => {
    const box = createSandbox(setting);
    box.write('manage', '#!/bin/sh\necho ran\necho made > made\n', 0o755);
    const line = './manage; cp manage "$TMPDIR/built"; "$TMPDIR/built"';
    expect((await box.guarded(line)).stdout).toBe('ran\nran\n');
    expect(box.exists('made')).toBe(false);
    await box.sh('./manage');
    expect(box.exists('made')).toBe(true);
  });

  test('a refused write names the mode and the rule, every time, and is logged', async () => {
    const box = createSandbox(setting);
    const { stderr } = await box.guarded('(echo 1 > x.txt; echo 2 > x.txt; git tag wip) 2>&1 | cat >&2');
    const lines = stderr.split('\n').filter((line) => line.startsWith('planguard: refused'));
    expect(lines).toHaveLength(3);
    for (const line of lines) expect(line).toMatch(/(write x\.txt|run git tag wip):.*plan mode, rule .*ask the user/);
    expect(stderr).toContain('x.txt: Read-only file system');
    expect(await box.log('--blocked')).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ kind: 'write', decision: 'deny', mode: 'plan', path: box.path('x.txt') }),
        expect.objectContaining({ kind: 'command', decision: 'deny', argv: ['git', 'tag', 'wip'] }),
      ]),
    );
  });

  test.each(['deny', 'prompt'])('a shell that goes on along PATH gets one refusal from a %s rule', async (effect) => {
    const box = createSandbox(setting);
    box.rules(`[[${effect}]]\ncommand = "tool"`);
    for (const folder of ['a', 'b']) box.write(`${folder}/tool`, '#!/bin/sh\n', 0o755);
    await box.guarded('PATH=a:b /bin/sh -c "tool; true"', { mode: 'agent' });
    expect(await box.log('--blocked')).toHaveLength(1);
  });

  test('a refusal never blocks on a full stderr, and its text stays text', async () => {
    const box = createSandbox(setting);
    const line = `{ timeout 0.3 cat /dev/zero >&2; node -e 'try { fs.mkdirSync("x") } catch {}'; touch "$TMPDIR/done"; } 2>&1 | until [ -e "$TMPDIR/done" ]; do sleep 0.05; done
      mkdir $'a\\e[2J\\nb' 2>&1 | head -1`;
    expect((await box.guarded(line)).stdout).toMatch(/^planguard: refused to create the folder a\\x1b\[2J\\nb:/);
  });
});
