// A long search whose places all lie on the floor is passed unseen. Every secret here is a dummy in a scratch home.
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createSandbox, hasProgram, until } from '../support/sandbox.js';

function setUp() {
  const many = Array.from({ length: 200 }, (_, index) => [`many/${index}`, 'plain\n']);
  const home = { '../home/.netrc': 'SECRET\n', '../home/.gitconfig': '# old\n' };
  return createSandbox({ files: { ...Object.fromEntries(many), ...home, '.env': 'SECRET\n' } });
}

const searches = [
  ['grep', 'grep -rh', ['grep -Rh', 'grep -h --dereference-recursive']],
  ['rg', 'rg -Ij1', ['rg -ILj1', 'rg -Ij1 --follow', 'RIPGREP_CONFIG_PATH=follow.conf rg -Ij1']],
];

test.each(searches.filter(([program]) => hasProgram(program)))(
  'late in a long search, %s still reads a replaced file, and is told of a hidden one',
  async (_, plain, following) => {
    const box = setUp();
    box.write('follow.conf', '--follow\n');
    await box.sh('mkdir links; ln -s ~/.gitconfig links/config; ln -s ~/.gitconfig link');
    const shell = await box.shell();
    renameSync(box.write('../home/new', '# new\n'), join(box.home, '.gitconfig'));
    const lines = [
      `${plain} new many ~/.gitconfig`,
      `${plain} new many link`,
      ...following.map((one) => `${one} new many links`),
    ];
    for (const line of lines) expect(await shell.send(line), line).toMatchObject({ stdout: '# new\n', stderr: '' });
    const { stdout, stderr } = await shell.send(`${plain} SECRET many ~/.netrc`);
    expect([stdout, stderr]).toEqual(['', expect.stringContaining('planguard: refused to read ~/.netrc')]);
  },
);

test('what poses as a search gets no store, and no file that a rule hides meanwhile', async () => {
  const box = setUp();
  box.write(
    'pose.cjs',
    `const fs = require('fs');
    const show = (path) => { try { return fs.readFileSync(path, 'utf8'); } catch { return ''; } };
    const search = () => { for (let index = 0; index < 200; index++) show('many/' + index); };
    search();
    console.log('store', show(process.env.HOME + '/.netrc').trim());
    while (!fs.existsSync('go')) search();
    console.log('file', show('.env').trim());`,
  );
  const line = `(exec -a grep ${process.execPath} pose.cjs)`;
  expect((await box.sh(`touch go; ${line}; rm go`)).stdout).toBe('store SECRET\nfile SECRET\n');
  const shell = await box.shell({ mode: 'agent' });
  const posing = shell.send(line);
  await until(() => box.records().some(({ argv }) => argv?.includes('pose.cjs')));
  box.rules('[[deny]]\nread = "**/.env"');
  await until(() => box.records().some(({ detail }) => detail?.event === 'reloaded'));
  box.write('go', '');
  expect((await posing).stdout).toBe('store \nfile \n');
});
