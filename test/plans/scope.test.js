import { expect, test } from 'vitest';
import { building, callsTool, createProject, planText, writesPlan } from './support.js';

/** The paths, of these, that a shell can append to. */
async function written(shell, paths) {
  const line = `for p in ${paths.join(' ')}; do (mkdir -p "$(dirname $p)" && echo x >> $p) 2>/dev/null && echo $p; done`;
  return (await shell.send(line)).stdout.split('\n').filter(Boolean);
}

async function buildNext(box, files) {
  await box.guarded(writesPlan(planText({ files })));
  await box.plan('approve', '--yes');
}

const resumes = (box, line) => box.plan('resume', '--', 'bash', '-c', line);

test('what a plan rules out stays out, whether it is ignored, a lockfile, a cache or behind a link', async () => {
  const files = { 'package.json': '{}', 'conf/a.log': '', 'conf/real.js': '', 'dist/kept.js': '', 'old/a.py': '' };
  const box = createProject(files);
  await box.sh('ln -s conf/real.js link.js');
  const ruledOut = ['conf/a.log', 'dist/kept.js', 'package-lock.json', 'old/', '**/*.yml', 'link.js', 'conf/new/key'];
  const shell = await building(box, {
    files: ['conf/**', 'package.json', 'old/next/**'],
    more: `\n## Do not touch\n${ruledOut.map((path) => `- \`${path}\`\n`).join('')}`,
  });
  const allowed = ['conf/b.log', 'dist/other.js', 'yarn.lock', 'old/next/a.py', 'src/__pycache__/a.pyc'];
  const refused = ['conf/a.log', 'dist/kept.js', 'package-lock.json', 'old/__pycache__/a.pyc', 'conf/a.yml', 'link.js'];
  expect(await written(shell, [...allowed, ...refused])).toEqual(allowed);
  expect((await shell.send('ln -s . conf/other')).status).toBe(0);
  for (const line of ['ln -s . conf/new', 'mv dist conf/dist'])
    expect((await shell.send(line)).status, line).not.toBe(0);
});

test('output that is begun under a random name is output, and source with such a name is not', async () => {
  const box = createProject({ '.gitignore': '/target/\n', 'targetgroups/a.js': '', targetlayout: '' });
  const shell = await building(box);
  const begin = (folder) => `mkdir ${folder}K1TS9O && echo tag > ${folder}K1TS9O/CACHEDIR.TAG`;
  expect(await shell.send(`${begin('target')} && mv targetK1TS9O target`)).toMatchObject({ status: 0, stderr: '' });
  expect(box.read('target/CACHEDIR.TAG')).toBe('tag\n');
  for (const line of [
    begin('src/target'),
    `${begin('target')} && echo x > targetK1TS9O/a.js`,
    'mv targetK1TS9O lib',
    'mv targetgroups target/',
    'mv targetlayout target/',
  ])
    expect((await shell.send(line)).stderr, line).toContain('planguard: refused');
});

test('a build that edits ignore files and the index gains nothing at the next approval', async () => {
  const box = createProject({ '.gitignore': 'dist/\n*.log\n!keep*.log\n', 'kept.log': '', 'lib/a.js': '' });
  await box.sh('git add -f kept.log && git commit -qm tracked && echo mine > notes.txt');
  const shell = await building(box, { files: ['.gitignore', 'lib/**'] });
  const hides = await shell.send(
    [
      "printf '%s\\n' dist/ '*.log' src/ > .gitignore",
      "printf '%s\\n' notes.txt conftest.py >> .git/info/exclude",
      "echo '*' > lib/.gitignore",
      'git rm -rq --cached src lib kept.log',
      'git commit -qm hidden',
    ].join(' && '),
  );
  expect(hides.status, hides.stderr).toBe(0);
  const source = ['src/b.js', 'src/new.js', 'lib/a.js', 'kept.log', 'keep2.log', 'notes.txt', 'conftest.py'];
  await shell.send(writesPlan(planText({ files: ['README.md'] })));
  await box.plan('approve', '--yes');
  expect(await written(shell, ['README.md', 'dist/a', 'a.log', ...source])).toEqual(['README.md', 'dist/a', 'a.log']);

  // Nor in a later run.
  await shell.finish();
  await buildNext(box, ['README.md']);
  expect(await resumes(box, `for p in dist/a ${source.join(' ')}; do echo x >> $p && echo $p; done; true`)).toBe(
    'dist/a\n',
  );
});

test('a killed build, and a verification, gain nothing either', async () => {
  const box = createProject();
  const hide = (path) => `echo ${path} >> .git/info/exclude && git rm -q --cached ${path}`;
  const shell = await building(box, { verify: hide('README.md') });
  expect((await shell.send(hide('src/b.js'))).status).toBe(0);
  shell.kill('SIGKILL');
  await shell.done;
  await box.plan('verify');
  await buildNext(box, ['src/a.js']);
  expect(await resumes(box, 'for p in src/a.js src/b.js README.md; do echo x >> $p && echo $p; done; true')).toBe(
    'src/a.js\n',
  );
});

test('what the user has git ignore is build output, and so is a tool’s folder that a build began', async () => {
  const box = createProject();
  await buildNext(box, ['**']);
  await resumes(box, 'for f in out feature; do mkdir $f && echo x > $f/a && echo $f/ >> .gitignore; done');
  await box.sh('echo README.md >> .gitignore && git rm -q --cached README.md');
  await buildNext(box, ['src/a.js']);
  expect(
    await resumes(box, 'for p in out/a feature/a README.md src/b.js; do echo x >> $p && echo $p; done; true'),
  ).toBe('out/a\nREADME.md\n');
});

test.each([
  ['edit', '', 'edit'],
  ['careful', '[modes.careful]\nextends = "agent"\n[[deny]]\nwrite = "**/*.md"\nmodes = ["careful"]', 'careful'],
  ['careful', '[modes.careful]\nextends = "agent"\n[[deny]]\nwrite = "**/*.md"', 'plan'],
])('a command that asks for plan mode in %s mode, under %j, leaves the run in %s mode', async (mode, rules, after) => {
  const box = createProject();
  box.rules(rules);
  const shell = await box.shell({ mode, flags: mode === 'edit' ? ['--only', 'src/a.js'] : [] });
  expect((await shell.send(callsTool('ownEnter'))).stdout).toContain('result');
  expect(await box.mode()).toBe(after);
});

test('in an inner repository, only what that ignores and does not track is build output', async () => {
  const box = createProject();
  await box.sh(`printf 'lib/\\nclones/\\n' >> .gitignore
    for r in sub sub/in clones/one clones/a/b/c/d; do git init -q $r; mkdir $r/lib; touch $r/lib/a $r/b.gen; echo '*.gen' > $r/.gitignore
    git -C $r add -f lib b.gen; done`);
  await buildNext(box, ['src/a.js']);
  const line =
    'for p in {sub,sub/in,clones/one,clones/a/b/c/d}/{lib/a,b.gen,c.gen}; do echo x >> $p && echo $p; done; true';
  expect(await resumes(box, line)).toBe('sub/c.gen\nsub/in/c.gen\nclones/one/c.gen\nclones/a/b/c/d/c.gen\n');
});
