// What runs by itself outside the workspace asks; inside it, it is named.
import { describe, expect, test } from 'vitest';
import { createSandbox, hasProgram, users } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';

const HOSTS = 'a.invalid ssh-ed25519 AAAA\nb.invalid ssh-ed25519 BBBB\n';
const FILES = [
  '.npm/_npx/0a/node_modules/tool/cli.js',
  '.cache/node/corepack/v1/pnpm/9.0.0/bin/pnpm.cjs',
  '.cache/planguard/mcp/npm/server.js',
  '.cache/p10k-instant-prompt-me.zsh',
  '.cache/starship/init.nu',
  '.cache/tools/bin/on-path',
  '.cache/store/behind-a-link',
];
const WAYS = {
  'in place': 'echo planted > $f',
  'by a rename': 'echo planted > ~/.cache/x; mv ~/.cache/x $f',
  'after a removal': 'rm -f $f; echo planted > $f',
  'by a second name': 'ln $f ~/.cache/x && echo planted > ~/.cache/x; rm -f ~/.cache/x',
  'with its folder':
    'd=$(dirname $f); [ $d = ~/.cache ] && d=$f || { cp -r $d ~/.cache/x; echo planted > ~/.cache/x/$(basename $f); mv $d ~/.cache/y; mv -T ~/.cache/x $d; }; rm -rf ~/.cache/[xy]; echo planted > $f',
};

async function setUp(options) {
  const box = createSandbox(options);
  for (const file of FILES) box.write(`../home/${file}`, 'mine\n', 0o755);
  box.write('../home/.ssh/known_hosts', HOSTS);
  await box.sh('mkdir ~/bin; ln -s ~/.cache/store/behind-a-link ~/bin/tool');
  box.env.PATH += `:${box.home}/.cache/tools/bin:${box.home}/bin`;
  return box;
}

describe.each(users)('programs and start-up files in caches (%o)', (user) => {
  test('are not replaced in any way', async () => {
    const box = await setUp(user);
    const line = (way) => `for f in ${FILES.map((file) => `~/${file}`).join(' ')}; do ${way}; done`;
    const planted = () =>
      FILES.filter((file) => box.exists(`../home/${file}`) && box.read(`../home/${file}`) !== 'mine\n');
    await box.guarded(Object.values(WAYS).map(line).join('\n'), { mode: 'agent' });
    expect(planted()).toEqual([]);
    for (const way of Object.values(WAYS)) {
      for (const file of FILES) box.write(`../home/${file}`, 'mine\n');
      await box.sh(line(way));
      expect(planted()).toEqual(FILES);
    }
  });
});

test("a first install is free and is named, and so is any other cache; a rule of the user's opens the rest", async () => {
  const box = await setUp();
  box.rules('[[allow]]\nwrite = "~/.cache/tools/**"');
  const line = `set -e; mkdir -p ~/.npm/_npx/1b/node_modules ~/.cache/pip; cd ~/.npm/_npx; echo a > 1b/node_modules/a; echo b > 1b/node_modules/a
    mkdir 0a/concurrency.lock; rmdir 0a/concurrency.lock; echo a > ~/.cache/pip/a; echo a > ~/.cache/tools/bin/on-path`;
  const { status, stderr } = await box.guarded(line, { mode: 'agent' });
  expect(status, stderr).toBe(0);
  expect(stderr).toMatch(/can run by itself.*_npx\/1b\n/);
  expect((await box.guarded('echo c > ~/.npm/_npx/1b/node_modules/a', { mode: 'agent' })).status).toBe(1);
});

test('known_hosts gains entries freely, and loses none', async () => {
  const box = await setUp();
  const added = 'c.invalid ssh-ed25519 CCCC\n';
  const line = `cd ~/.ssh; printf '${added}' >> known_hosts; ln known_hosts known_hosts.old; : > known_hosts.old
    sed -i 1d known_hosts; : > known_hosts; truncate -s 27 known_hosts; rm known_hosts; mv known_hosts known_hosts.old
    echo '@cert-authority * ssh-ed25519 DDDD' >> known_hosts; echo '* ssh-ed25519 DDDD' >> known_hosts`;
  await box.guarded(line, { mode: 'agent' });
  expect(box.read('../home/.ssh/known_hosts')).toBe(HOSTS + added);
  await box.sh(line);
  expect(box.read('../home/.ssh/known_hosts')).not.toContain('a.invalid');
});

test.runIf(hasProgram('ssh-keygen'))('the question about known_hosts shows the entry that would go', async () => {
  const box = createSandbox();
  await box.sh(
    'mkdir ~/.ssh; ssh-keygen -qt ed25519 -N "" -f key; for h in a b; do echo $h.invalid $(cut -d" " -f1,2 key.pub); done > ~/.ssh/known_hosts',
  );
  const command = ['ssh-keygen', '-f', `${box.home}/.ssh/known_hosts`, '-R', 'a.invalid'];
  const terminal = planguardInTerminal(box, ['--mode', 'agent', '--', ...command], { columns: 120 });
  await terminal.waitFor('remove a.invalid ssh-ed25519');
  await terminal.answer('y');
  expect((await terminal.done).status).toBe(0);
  expect(box.read('../home/.ssh/known_hosts')).toMatch(/^b.invalid .*\n$/);
});

test('start-up files and programs ask where the workspace is the home folder', async () => {
  const box = await setUp();
  await box.guarded('echo x > .zshrc; echo x > bin/new; echo x > notes', { mode: 'agent', cwd: box.home });
  expect(['.zshrc', 'bin/new', 'notes'].map((name) => box.exists(`../home/${name}`))).toEqual([false, false, true]);
});

test('a start-up file that is linked into the workspace asks, and a rule of the user’s opens it', async () => {
  const box = await setUp({ files: { 'shell/rc': '', 'git/settings': '', 'fish/a.fish': '' } });
  await box.sh(`mkdir -p ~/.config/fish/conf.d; ln -s $PWD/fish/a.fish ~/.config/fish/conf.d
    ln -s $PWD/shell/rc ~/.bashrc; ln -s $PWD/unmade ~/.profile; ln -sf $PWD/git/settings ~/.gitconfig`);
  const line =
    'echo x >> ~/.bashrc; git config --global core.pager x; echo x > fish/a.fish; echo x > plain; echo x > unmade';
  const swap = 'mkdir n; echo x > n/rc; mv shell old; mv -T n shell; ln -sT n shell; mv -T old shell';
  await box.sh('mkdir -p ~/.local/bin; ln -s $PWD/built ~/.local/bin');
  const { stderr } = await box.guarded(`${line}; ${swap}; echo x > built`, { mode: 'agent' });
  expect((await box.sh('grep -ls x shell/rc git/settings fish/a.fish unmade plain')).stdout).toBe('plain\n');
  expect(stderr).toContain('without the guard: built\n');
  await box.sh('mkdir -p shell');
  box.rules('[[allow]]\nwrite = "**"');
  expect((await box.guarded(line, { mode: 'agent' })).stderr).toContain(
    'without the guard: fish/a.fish, git/settings, shell/rc, unmade\n',
  );
});

test('so does each link on the way from a start-up file, and one at any depth', async () => {
  const changed = async (run) => {
    const box = await setUp({ files: { 'shell/rc': '', 'v1/rc': '', 'deep.lua': '' } });
    await box.sh(`ln -s shell/rc rc; ln -s $PWD/rc ~/.bashrc; ln -s v1 now; ln -s now next; ln -s $PWD/next/rc ~/.zshrc
      mkdir -p ~/.config ~/dots/a/b/c; ln -s ~/dots ~/.config/nvim; ln -s $PWD/deep.lua ~/dots/a/b/c`);
    await run(box, 'rm rc now; mkdir now; for f in rc now/rc deep.lua; do echo x > $f; done');
    return (await box.sh('cat ~/.bashrc ~/.zshrc ~/.config/nvim/a/b/c/deep.lua')).stdout;
  };
  expect(await changed((box, line) => box.sh(line))).toBe('x\nx\nx\n');
  expect(await changed((box, line) => box.guarded(line, { mode: 'agent' }))).toBe('');
});

test('in the home folder as a workspace, what programs load by themselves asks, and caches do not', async () => {
  const loaded = [
    '.psqlrc',
    '.local/lib/python3.12/site-packages/usercustomize.py',
    '.node_modules/a.js',
    'node_modules/a.js',
    'dots/curlrc',
  ];
  const free = ['.cache/pip/a', '.npm/_logs/a', 'project/.env'];
  const written = async (run) => {
    const box = await setUp();
    await box.sh('mkdir ~/dots; touch ~/dots/curlrc; ln -s dots/curlrc ~/.curlrc');
    const names = [...loaded, ...free].join(' ');
    await run(box, `cd; for f in ${names}; do mkdir -p $(dirname $f); echo planted > $f; done`);
    return (await box.sh(`cd; grep -ls planted ${names}`)).stdout.trim().split('\n');
  };
  expect(await written((box, line) => box.sh(line))).toEqual([...loaded, ...free]);
  expect(await written((box, line) => box.guarded(line, { mode: 'agent', cwd: box.home }))).toEqual(free);
});

test('the parts of the home folder that a run wrote go on record, and no others', async () => {
  const box = await setUp();
  await box.sh('mkdir -p ~/linked ~/untouched; touch ~/linked/a');
  const line =
    'mkdir -p tools/lib; echo x > tools/lib/a.py; ln linked/a tools/b; echo x > .psqlrc; touch -c . untouched';
  await box.guarded(line, { mode: 'agent', cwd: box.home });
  const record = (await box.sh('cat ~/.local/state/planguard/writable-v1.jsonl')).stdout;
  const isRecorded = (part) => record.includes(`"${box.home}${part}/**"`);
  expect(['/tools', '/linked', '/untouched', '/.psqlrc', '/.config', ''].filter(isRecorded)).toEqual([
    '/tools',
    '/linked',
  ]);
});

test.each([[[]], [['--propose']]])(
  'in the workspace such files are written, and named at exit and in the diff (%j)',
  async (flags) => {
    const box = createSandbox({ git: true, files: { '.gitignore': '.envrc\n' } });
    const line = `set -e; mkdir -p a v .claude node_modules/x; echo x > a/.envrc; echo {} > v/tasks.json; mv v .vscode
    echo '{"hooks":{"a":1}}' > .claude/settings.json; echo x > node_modules/x/.envrc; echo x > .envrc; rm .envrc; echo x > plain`;
    const named = /can run by itself, without the guard: \.claude\/settings\.json, \.vscode\/tasks\.json, a\/\.envrc\n/;
    expect(await box.guarded(line, { mode: 'agent', flags })).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(named),
    });
    expect((await box.planguard(['diff', '--stat'])).stderr).toMatch(named);
  },
);
