import { expect, test } from 'vitest';
import { createSandbox, planguardBin, until } from '../support/sandbox.js';
import { KEYS, planguardInTerminal } from '../support/terminal.js';

const FILE = '.planguard/rules.toml';
const deny = (command) => `[[deny]]\ncommand = ${JSON.stringify(command)}\n`;
const ALLOW = '[[allow]]\nwrite = "note"\n';
const becomes = (shell, line, status) =>
  until(async () => (await shell.send(line)).status === status, `${line} -> ${status}`);
const agent = (box, line) => box.guarded(line, { mode: 'agent' });

test('git changes the file like any other, and the rules loosen only when the user accepts', async () => {
  const box = createSandbox({ files: { [FILE]: deny('id') }, git: true });
  const theirs = deny('uname') + ALLOW;
  await box.sh(`git switch -qc team; printf '${theirs}' > ${FILE}; git commit -qam team; git switch -q main`);
  const shell = await box.shell({ mode: 'agent' });
  const steps = [
    ['git switch -q team', theirs],
    ['git switch -q main', deny('id')],
    ['git merge -q team', theirs],
    ['git reset -q --hard HEAD^', deny('id')],
    ['touch a; git add a; git commit -qm a; git rebase -q team', theirs],
    [`echo > ${FILE}; git stash -q`, theirs],
    ['git stash pop -q; git checkout -q .; git reset -q --hard team^; git pull -q . team', theirs],
  ];
  for (const [line, text] of steps) {
    const { stdout, stderr } = await shell.send(`${line} && git status --porcelain`);
    expect([stdout, box.read(FILE)], stderr).toEqual(['', text]);
  }
  await becomes(shell, 'uname', 126);
  await until(() => shell.err.includes('keeping 1 rule that is gone'));
  await shell.send('git rm -rq .planguard');
  await until(() => shell.err.includes('keeping 2 rules that are gone'));
  expect((await shell.send(`env -u PLANGUARD_SOCKET ${planguardBin} rules trust --yes`)).status).not.toBe(0);
  expect((await shell.send('id || uname')).status).toBe(126);
  expect((await agent(box, 'id || uname; exit $?')).status).toBe(126);

  expect((await box.planguard(['rules', 'trust'])).stdout).toMatch(/No longer in force:.*command = "id"/s);
  await becomes(shell, 'id && uname', 0);
});

test("a run that ends at once can't loosen the next, by a rule, a program's names or a permission that was removed", async () => {
  const text = `${deny('nosuch')}[programs.nosuch]\naliases = "id"\n${ALLOW}`;
  const box = createSandbox({ files: { [FILE]: text } });
  const tries = async () => (await box.guarded('id >/dev/null; echo -n "$? "; echo > note; echo $?')).stdout;
  await box.planguard(['rules', 'trust']);
  await agent(box, `cp ${FILE} accepted; echo '# more' >> ${FILE}`);
  expect(await tries()).toBe('126 1\n');
  box.write(FILE, text);
  expect(await tries()).toBe('126 0\n');
  box.write(FILE, '');
  await agent(box, `cp accepted ${FILE}`);
  expect(await tries()).toBe('126 1\n');
});

test('both sides of a conflict forbid, a longer list needs no acceptance, and a mode keeps its meaning', async () => {
  const mode = (parent) => `[modes.look]\nextends = "${parent}"\n`;
  const box = createSandbox({ files: { [FILE]: deny('id') + mode('ask') } });
  await box.guarded('true');
  box.write(FILE, `[[deny]]\n<<<<<<< HEAD\ncommand = ["id", "ls"]\n=======\ncommand = "uname"\n>>>>>>> team\n`);
  const { status, stderr } = await box.guarded('ls || uname; exit $?', { mode: 'look' });
  expect([status, stderr.includes('rules trust')]).toEqual([126, false]);
  expect((await box.planguard(['rules', 'trust'])).stderr).toContain('merge conflict');
  box.write(FILE, mode('plan'));
  expect((await box.guarded('true', { mode: 'look' })).status).toBe(125);
});

test("a link in the file's place tells the run nothing of a hidden file, and a moved link hides no less", async () => {
  const box = createSandbox({ files: { [FILE]: '[[deny]]\nread = "link"\n', secret: 'TOKEN_1234 = 1\n' } });
  await box.sh('ln -s secret link');
  const shell = await box.shell({ mode: 'agent' });
  await shell.send(`rm link; printf '${deny('id')}' >> ${FILE}`);
  await becomes(shell, 'id', 126);
  expect((await shell.send('cat secret')).status).toBe(1);
  await shell.send(`ln -sf ../secret ${FILE}`);
  await until(() => shell.err.includes('does not load'));
  await shell.finish();
  expect(shell.err + JSON.stringify(box.records())).not.toContain('TOKEN_1234');
  expect((await box.planguard(['rules', 'test'])).stderr).toContain('TOKEN_1234');
});

test('the panel shows what a change loosens, and accepts what it showed', async () => {
  const box = createSandbox({ files: { [FILE]: deny('id') } });
  const term = planguardInTerminal(box, ['--mode', 'agent', '--', 'bash', '-c', `printf '${ALLOW}' > ${FILE}; read`]);
  await term.waitFor('ignoring 1 entry');
  term.type(KEYS.panel);
  await term.waitFor('trust the changed rules');
  term.type('t');
  await term.waitFor(/No longer in force:.*"id".*In force:.*"note"/s);
  box.write(FILE, `${ALLOW}[[allow]]\nwrite = "more"\n`);
  await term.answer('y');
  expect((await box.guarded('id >/dev/null; echo -n "$? "; echo > more; echo $?')).stdout).toBe('0 1\n');
});

test('a run that breaks the file still gets the user’s new rules, and keeps what the file forbade', async () => {
  const box = createSandbox({ files: { [FILE]: deny('id') } });
  const shell = await box.shell({ mode: 'agent' });
  await shell.send(`echo '[' > ${FILE}`);
  await until(() => shell.err.includes('not valid TOML'));
  expect((await shell.send('uname')).status).toBe(0);
  box.rules(deny('uname'));
  await becomes(shell, 'uname', 126);
  expect((await shell.send('id')).status).toBe(126);
});

test('what a workspace forbids holds in a repository that a run made inside it, until the user accepts its removal', async () => {
  const writes = '[[deny]]\nwrite = ["s*/a", "**/b", "c"]\n[[prompt]]\nwrite = "src/d/"\n';
  const box = createSandbox({ files: { [FILE]: deny('id') + writes, 'src/d/keep': '' }, git: true });
  await agent(box, `git init -q src; rm ${FILE}`);
  const line = 'id >/dev/null; printf "$? "; for file in a b c d/e; do echo > $file; printf $?; done';
  const tries = async (...flags) => (await box.guarded(line, { mode: 'agent', flags, cwd: box.path('src') })).stdout;
  expect([await tries(), await tries('--propose')]).toEqual(['126 1101', '126 1101']);
  await box.planguard(['rules', 'trust']);
  expect(await tries()).toBe('0 0000');
});

test.each([
  ['removes the mode that it is in', 'team', `: > ${FILE}`],
  ['removes a mode that the user names', 'agent', `: > ${FILE}`],
  ['adds a read rule while nothing is hidden', 'agent', `printf '[[deny]]\\nread = "x"\\n' >> ${FILE}`],
])('a run that %s still gets the user’s new rules', async (_, mode, line) => {
  const box = createSandbox({ files: { [FILE]: '[modes.team]\nextends = "agent"\n' } });
  const own = `[secrets]\nhide = false\n${deny('id')}modes = ["team"]\n`;
  box.rules(own);
  await box.planguard(['rules', 'trust']);
  const shell = await box.shell({ mode });
  await shell.send(line);
  box.rules(own + deny('uname'));
  await becomes(shell, 'uname', 126);
  expect((await shell.send('touch new')).status).toBe(0);
  expect((await shell.send('id')).status).toBe(mode === 'team' ? 126 : 0);
});
