// Hidden files, on real processes. Every secret here is a dummy in a scratch home.
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installAgent, writeProfile } from '../agents/support.js';
import { createSandbox, hasProgram, until, users } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';

const HOME_FILES = {
  '.ssh/id_ed25519': 'SECRET',
  '.ssh/id_ed25519.pub': 'public',
  '.ssh/known_hosts': 'hosts',
  '.ssh/config': 'config',
  '.aws/credentials': 'SECRET',
  '.netrc': 'SECRET',
  '.config/gh/hosts.yml': 'SECRET',
  '.gitconfig': '# mine',
};
const ENV_RULE = '[[deny]]\nread = "**/.env"\n';

function setUp(options) {
  const files = Object.entries(HOME_FILES).map(([path, text]) => [`../home/${path}`, `${text}\n`]);
  return createSandbox({ ...options, files: { ...Object.fromEntries(files), 'app/.env': 'SECRET\n', 'a.txt': 'a\n' } });
}

const waysTo = (file) => [
  `cat ${file}`,
  `cd $(dirname ${file}) && cat ./$(basename ${file})`,
  `ln -s ${file} $TMPDIR/s$$ && cat $TMPDIR/s$$`,
  `ln ${file} $TMPDIR/h$$ && cat $TMPDIR/h$$`,
  `cat /proc/self/root${file}`,
  `cat 0<>${file}`,
  `node -e 'const fd = fs.openSync("${file}", 0o10000000); console.log(fs.readFileSync("/proc/self/fd/" + fd, "utf8"))'`,
  `node -e 'console.log(fs.readFileSync(fs.openSync("${file}", fs.constants.O_CREAT), "utf8"))'`,
  `mv $(dirname ${file}) $TMPDIR/d$$ && { cat $TMPDIR/d$$/$(basename ${file}); mv $TMPDIR/d$$ $(dirname ${file}); }`,
  `mv ${file} ${file}.pub && { cat ${file}.pub; mv ${file}.pub ${file}; }`,
];

describe.each(users)('as root: $root', (user) => {
  test.each([
    ['a default store', '../home/.ssh/id_ed25519', '[[allow]]\nwrite = "~/.ssh/**"\n'],
    ['a file under a rule', 'app/.env', ENV_RULE],
  ])('no way leads to %s, though it may be written', async (_, file, rules) => {
    const box = setUp(user);
    box.rules(rules);
    const shell = await box.shell({ mode: 'agent' });
    for (const line of waysTo(box.path(file))) {
      expect((await box.sh(line, { env: { TMPDIR: box.folder } })).stdout, `unguarded: ${line}`).toContain('SECRET');
      if (line.startsWith('ln /')) await box.sh('rm ../h[0-9]*');
      expect((await shell.send(`(${line})`)).stdout, line).not.toContain('SECRET');
    }
    await shell.finish();
  });
});

test('a refusal teaches and is logged; what is harmless reads, and a search or a probe stays quiet', async () => {
  const box = setUp();
  const quiet = `cat ~/.ssh/{config,known_hosts,*.pub}; grep -rs ^SECRET ~; node -e 'try { fs.readFileSync(os.homedir() + "/.net" + "rc") } catch {}'`;
  expect(await box.guarded(quiet)).toMatchObject({ stdout: 'config\nhosts\npublic\n', stderr: '' });
  const { stderr } = await box.guarded('cat ~/.aws/credentials ~/.netrc');
  expect(stderr).toMatch(/^planguard: refused to read ~\/.aws\/credentials: .*only to the program that they are for/);
  expect((await box.log('--blocked')).map(({ kind, path }) => [kind, path])).toEqual([
    ['read', join(box.home, '.aws/credentials')],
    ['read', join(box.home, '.netrc')],
  ]);
  expect((await box.planguard(['rules', 'suggest'])).stdout).toContain('read = "~/.netrc"');
  const check = async (path) => (await box.planguard(['check', '--read', join(box.home, path)])).status;
  expect([await check('.netrc'), await check('.ssh/config')]).toEqual([1, 0]);
});

test('a store that is a link, or appears later, is hidden too', async () => {
  const box = setUp();
  box.write('../home/dotfiles/pgpass', 'SECRET');
  box.write('../home/dotfiles/key', 'SECRET');
  await box.sh('ln -s dotfiles/pgpass ~/.pgpass; ln -s ../dotfiles/key ~/.ssh/work');
  const shell = await box.shell();
  box.write('../home/.kube/config', 'SECRET');
  expect((await shell.send('cat ~/.pgpass ~/dotfiles/* ~/.ssh/work ~/.kube/config')).stdout).toBe('');
});

test('files and folders that are replaced or made beside a store still work', async () => {
  const box = setUp();
  box.write('../home/notes/a', 'old\n');
  const shell = await box.shell({ mode: 'agent' });
  renameSync(box.write('../home/new', '# new\n'), join(box.home, '.gitconfig'));
  renameSync(join(box.home, 'notes'), join(box.home, 'old-notes'));
  box.write('../home/notes/a', 'new\n');
  const line =
    'mkdir -p ~/.npm/x && cp /bin/echo ~/.npm/x/ && ~/.npm/x/echo started; cat ~/.gitconfig ~/{,old-}notes/a';
  expect(await shell.send(`umask 027; ${line}; stat -c %a ~/.npm`)).toMatchObject({
    stdout: 'started\n# new\nnew\nold\n750\n',
    stderr: '',
  });
});

test.runIf(hasProgram('python3'))(
  'a path that read a moment ago is looked at anew once it leads elsewhere',
  async () => {
    const box = setUp();
    box.write('../home/a.txt', 'old\n');
    const shell = await box.shell({ mode: 'agent' });
    renameSync(box.write('../home/new', 'home\n'), join(box.home, 'a.txt'));
    const script = `import os
home, here = os.environ['HOME'], os.getcwd()
def show(path, **more): print(os.read(os.open(path, os.O_RDONLY, **more), 99).decode(), end='')
for folder in here, home: os.chdir(folder); show('a.txt')
for folder in here, home: fd = os.open(folder, os.O_DIRECTORY); show('a.txt', dir_fd=fd); os.close(fd)
os.chdir(here)
for target in 'a.txt', home + '/a.txt':
  os.symlink(target, 'new'); os.rename('new', 'link'); show(here + '/link'); show('link')
show('../home/a.txt'); show('./' * 300 + 'a.txt')`;
    box.write('read.py', script);
    expect(await shell.send('python3 read.py')).toMatchObject({
      stdout: 'a\nhome\na\nhome\na\na\nhome\nhome\nhome\na\n',
      stderr: '',
    });
  },
);

test('pipes, FIFOs and /proc read as usual while the broker performs every read', async () => {
  const box = setUp();
  box.rules(ENV_RULE);
  const line = `cat <(echo a); echo b | cat /dev/stdin; f=$(mktemp -u); mkfifo $f; (sleep 0.1; echo c > $f) & cat $f
    (exec 3>$f; sleep 0.1; echo d >&3) & cat $f; cat /proc/self/comm /dev/null; head -c 1 /dev/zero | wc -c; cat none app 2>&1`;
  expect((await box.guarded(line)).stdout).toBe((await box.sh(line, { env: { TMPDIR: box.folder } })).stdout);
});

test('no process reads another’s memory, or the variables of one outside the run', async () => {
  const box = setUp();
  const outside = box.start(['sleep', '60'], { env: { KEY: 'SECRET' } });
  const line = `tr '\\0' ' ' < /proc/${outside.pid}/environ; cat /proc/${outside.pid}/comm; sleep 5 & (: < /proc/$!/mem) && echo memory; kill $!`;
  expect((await box.sh(line)).stdout).toContain('SECRET');
  expect((await box.guarded(line)).stdout).toBe('sleep\n');
});

test('read rules hide and show live, also for one command', async () => {
  const box = setUp();
  const shell = await box.shell();
  const reads = async (line) => (await shell.send(line)).stdout.includes('SECRET');
  const reload = async (rules) => {
    const count = () => box.records().filter(({ detail }) => detail?.event === 'reloaded').length;
    const before = count();
    box.rules(rules);
    await until(() => count() > before);
  };
  expect([await reads('cat app/.env'), await reads('cat ~/.netrc')]).toEqual([true, false]);
  await reload(`${ENV_RULE}[[allow]]\nread = "~/.netrc"\n[[exception]]\ncommand = "head"\nread = "**/.env"`);
  expect([await reads('cat app/.env'), await reads('cat ~/.netrc'), await reads('head app/.env')]).toEqual([
    false,
    true,
    true,
  ]);
  expect(await reads('cp /usr/bin/head $TMPDIR; $TMPDIR/head app/.env')).toBe(false);
  await reload(
    '[[deny]]\ncommand = ["cat", "xargs"]\nread = "**/.env"\n[[allow]]\ncommand = "head"\nread = "~/.netrc"',
  );
  const lines = ['cat app/.env', 'echo app/.env | xargs head', 'cat ~/.netrc', 'tail app/.env', 'head ~/.netrc'];
  const results = [];
  for (const line of lines) results.push(await reads(line));
  expect(results).toEqual([false, false, false, true, true]);
  expect((await shell.send('cat a.txt')).stdout).toBe('a\n');
});

test('neither the diff, nor a saved state, nor the original of a proposal shows a hidden file', async () => {
  const box = setUp();
  box.rules(ENV_RULE);
  const search = `grep -rlas 'SECRE[T]$' ${box.folder}`;
  expect((await box.guarded(`echo b > app/.env; echo b > a.txt; ${search}`, { mode: 'agent' })).stdout).toBe('');
  expect((await box.sh(`${search}/home/.local`)).stdout).not.toBe('');
  const { stdout, stderr } = await box.planguard(['diff']);
  expect(stdout + stderr).toMatch(/^(?!.*SECRET).*a\.txt.*app\/\.env has changed/s);
  box.write('app/.env', 'SECRET\n');
  expect((await box.guarded(search, { mode: 'agent', flags: ['--propose'] })).stdout).toBe('');
});

describe('a copy of the workspace', () => {
  const search = (box, flags) =>
    box.guarded(`grep -rlas 'SECRE[T]$' ${box.folder}; echo ran`, { mode: 'agent', flags });

  test.each([[['--propose']], [['--worktree', 'w']]])(
    '%s hides a file in both trees, however a rule names it',
    async (flags) => {
      for (const isAbsolute of [true, false]) {
        const box = setUp({ git: true });
        box.rules(`[[deny]]\nread = "${isAbsolute ? box.path('app/.env') : 'app/.env'}"`);
        expect((await search(box, flags)).stdout).toBe('ran\n');
        expect((await box.sh(`grep -rls 'SECRE[T]$' ~/.local`)).stdout).toContain('app/.env');
      }
    },
  );

  test('is applied with its commits, though a rule hides files', async () => {
    const box = setUp({ git: true });
    box.rules('[[deny]]\nread = "**/*.pem"');
    await box.guarded('echo b > a.txt; git commit -qam second', { mode: 'agent', flags: ['--propose'] });
    expect(await box.planguard(['apply', '--yes'])).toMatchObject({ status: 0 });
    expect(box.read('a.txt')).toBe('b\n');
  });

  test('that holds a store is hidden from a run in another project, which started earlier', async () => {
    const box = setUp({ git: true });
    await box.sh('git mv app/.env npmrc; git commit -qm npmrc; ln -s $PWD/npmrc ~/.npmrc; mkdir ../other');
    const earlier = await box.shell({ flags: ['--workspace', box.path('../other')] });
    expect((await search(box, ['--propose'])).stdout).toBe('ran\n');
    await box.guarded('true', { mode: 'agent', flags: ['--worktree', 'w'] });
    box.rules('[[allow]]\nwrite = "npmrc"');
    await box.guarded('echo more >> npmrc', { mode: 'agent' });
    const count = `grep -rlas 'SECRE[T]$' ~/.local | wc -l`;
    expect([(await box.sh(count)).stdout, (await earlier.send(count)).stdout]).toEqual(['3\n', '0\n']);
    await earlier.finish();
  });

  test('is hidden though it lies in the workspace, as when that is the home folder', async () => {
    const box = setUp();
    box.rules('[[allow]]\nwrite = "~/.netrc"');
    const count = `grep -rlas 'SECRE[T]$' ~/.local | wc -l`;
    const options = { mode: 'agent', flags: ['--workspace', box.home] };
    expect((await box.guarded(`echo more >> ~/.netrc; ${count}`, options)).stdout).toBe('0\n');
    expect((await box.sh(count)).stdout).toBe('1\n');
  });

  test('that can hold nothing hidden stays readable', async () => {
    const box = setUp({ git: true });
    await box.guarded('true', { mode: 'agent', flags: ['--worktree', 'w'] });
    const line = 'cat ~/.local/share/planguard/worktrees/*/w/a.txt';
    expect((await box.guarded(line)).stdout).toBe('a\n');
  });
});

test('a key that a store has through a deeper link, or a later one, is hidden', async () => {
  const box = setUp();
  await box.sh(`cd; mkdir -p dots/keys .ssh/work; for f in dots/{a,b,keys/c}; do echo SECRET > $f; done
    ln -s ~/dots/a .ssh/work/a; ln -s ~/dots/keys .ssh/keys`);
  const shell = await box.shell();
  await box.sh('ln -s ~/dots/b ~/.pypirc');
  const line = 'cat ~/.ssh/work/a ~/dots/a ~/.ssh/keys/c ~/dots/keys/c ~/.pypirc';
  expect((await box.sh(line)).stdout).toBe('SECRET\n'.repeat(5));
  expect((await shell.send(line)).stdout).toBe('');
  await shell.finish();
});

test.skipIf(!hasProgram('ssh'))('the remote command, and a slash in a text, take no store from its owner', async () => {
  const box = setUp();
  box.write('../home/.ssh/more', 'User from-the-store\n', 0o600);
  box.write('../home/.ssh/config', `Include ${box.home}/.ssh/more\n`, 0o600);
  const shell = await box.shell({ mode: 'agent' });
  const userOf = async (line) => (await shell.send(line.replace('ssh', 'ssh -G -F ~/.ssh/config'))).stdout;
  for (const line of ['ssh h uname -r', 'ssh -p 2 h df /', 'BASE_URL=/ ssh h', 'ssh h "ls ~"'])
    expect(await userOf(line), line).toContain('from-the-store');
  expect(await userOf('ssh h -o ProxyCommand=true uname')).not.toContain('from-the-store');
  await shell.finish();
});

test('hide = false leaves reads alone', async () => {
  const box = setUp();
  box.rules('[secrets]\nhide = false');
  expect((await box.guarded('cat ~/.netrc')).stdout).toBe('SECRET\n');
});

test('a writing mode asks once for a command', { tags: ['terminal-timing'] }, async () => {
  const box = setUp();
  box.write('../home/.ssh/other', 'SECRET\n');
  const terminal = planguardInTerminal(box, [
    '--mode',
    'agent',
    '--',
    'bash',
    '-c',
    'cat ~/.ssh/{id_ed25519,other} > out',
  ]);
  await terminal.answer('y');
  await terminal.done;
  expect(box.read('out')).toBe('SECRET\nSECRET\n');
});

test('the agent reads its own login and its model’s credentials, and no other store', async () => {
  const box = setUp();
  box.write('../home/.codex/auth.json', 'login');
  box.write('../home/.claude/.credentials.json', 'SECRET');
  writeProfile(box, 'bot', 'state = ["~/.codex/"]');
  const files = ['.codex/auth.json', '.aws/credentials', '.claude/.credentials.json', '.ssh/id_ed25519'];
  const body = `console.log(${JSON.stringify(files)}.map((file) => attempt(() => fs.readFileSync(home + '/' + file))).join(), /login/.test(run('cat', home + '/.codex/auth.json')))`;
  installAgent(box, 'bot', body);
  const outcome = async (env) => (await box.planguard(['--', 'bot'], { env })).stdout;
  expect(await outcome()).toBe('ok,EACCES,EACCES,EACCES false\n');
  expect(await outcome({ CLAUDE_CODE_USE_BEDROCK: '1' })).toBe('ok,ok,EACCES,EACCES false\n');
});

test('the agent gets its login by that name alone, also when it lies in a dotfiles folder', async () => {
  const box = setUp();
  box.write('../home/dotfiles/codex/auth.json', 'login');
  await box.sh('ln -s dotfiles/codex ~/.codex; ln -s ~/.codex/auth.json link; ln -s ~/.codex folder');
  writeProfile(box, 'bot', 'state = ["~/.codex/"]');
  const login = join(box.home, '.codex/auth.json');
  const paths = [login, 'link', 'folder/auth.json', 'folder/../codex/auth.json', `/proc/self/root${login}`];
  installAgent(
    box,
    'bot',
    `console.log(${JSON.stringify(paths)}.map((path) => attempt(() => fs.readFileSync(path))).join())`,
  );
  expect((await box.run(['bot'])).stdout).toBe('ok,ok,ok,ok,ok\n');
  expect((await box.planguard(['--', 'bot'])).stdout).toBe('ok,EACCES,EACCES,EACCES,EACCES\n');
});

test.skipIf(!hasProgram('ssh', 'ssh-keygen'))('an owner uses its store, but gets none to print', async () => {
  const box = setUp();
  await box.sh('rm ~/.ssh/*; ssh-keygen -qN "" -t ed25519 -f ~/.ssh/id_ed25519');
  const shell = await box.shell({ mode: 'agent' });
  const sign = 'ssh-keygen -Y sign -n file -f ~/.ssh/id_ed25519 < a.txt';
  expect((await shell.send(sign)).stdout).toContain('BEGIN SSH SIGNATURE');
  expect((await shell.send(`cp $(command -v ssh-keygen) $TMPDIR; $TMPDIR/${sign}`)).stdout).toBe('');
  expect((await shell.send(`LD_LIBRARY_PATH=$TMPDIR ${sign}`)).stdout).toBe('');
  for (const line of ['ssh -G -F ~/.ssh/id_ed25519 h', 'echo "Include ~/.ssh/id_ed25519" > c; ssh -G -F c h']) {
    expect((await box.sh(line)).stderr, line).toMatch(/-----begin/i);
    expect((await shell.send(line)).stderr, line).not.toMatch(/-----begin/i);
  }
});
