// In a writing mode a tool's first use in a new home, and its next, meet no refusal and no question.
import { expect, test } from 'vitest';
import { until } from '../../support/sandbox.js';
import { createProject, expectSmooth, PROJECTS } from '../support/toolchains.js';

const POM = `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version></project>`;
const MIRROR = `<settings><mirrors><mirror>
  <id>debian</id><mirrorOf>*</mirrorOf><url>file:///usr/share/maven-repo</url></mirror></mirrors></settings>`;

test.each([
  ['npm', '--offline'],
  ['pnpm', '--offline'],
  ['yarn', '--offline'],
  ['bun', ''],
])('%s', async (name, flags) => {
  const files = { 'package.json': '{ "name": "app" }' };
  for (const one of ['one', 'two'])
    files[`../${one}/package/package.json`] = `{ "name": "${one}", "version": "1.0.0" }`;
  const box = await createProject(files);
  await box.sh('for name in one two; do tar -czf $name.tgz -C ../$name package; done');
  for (const one of ['one', 'two']) {
    const line = `${name} add ${flags} ./${one}.tgz && cat node_modules/${one}/package.json`;
    await expectSmooth(box, 'agent', line, `"name": "${one}"`);
  }
});

test.each([
  ['uv', {}, 'uv init -q --package --name app && uv run app', 'Hello from app'],
  ['Poetry and pip', {}, 'poetry new app && cd app && poetry install && poetry run pip list', 'app '],
  ['cargo', PROJECTS.cargo, 'cargo run', 'from rust'],
  ['Go', PROJECTS.go, 'go run .', 'from go'],
  [
    'Maven',
    { 'pom.xml': POM, 'mirror.xml': MIRROR, 'src/main/resources/a.txt': 'from maven' },
    'mvn -q -s mirror.xml org.apache.maven.plugins:maven-resources-plugin:3.3.0:resources && cat target/classes/a.txt',
    'from maven',
  ],
  [
    'dotnet',
    {},
    'dotnet new console --no-restore >/dev/null && dotnet run -p:NuGetAudit=false && ! pgrep -f "VBCSCompile[r]|nodemod[e]"',
    'Hello, World!',
  ],
])('%s', async (_, files, line, text) => {
  await expectSmooth(await createProject(files), 'agent', line, text);
});

test("zsh's compinit does without its cache, which only your own shell writes", async () => {
  const box = await createProject({ '../home/.cache/zsh/other': '' });
  const line = (options) => `zsh -ic 'autoload -Uz compinit; compinit -u ${options}; echo $_comps[git]' 2>&1`;
  for (const [options, dump] of [
    ['', '../home/.zcompdump'],
    ['-d ~/.cache/zsh/zcompdump', '../home/.cache/zsh/zcompdump'],
  ]) {
    expect(await box.guarded(line(options), { mode: 'agent' })).toMatchObject({ stdout: '_git\n', stderr: '' });
    expect(box.exists(dump)).toBe(false);
    await box.sh(line(options));
    expect(box.exists(dump)).toBe(true);
  }
});

test.each([
  ['husky', { '.husky/pre-commit': 'echo from the hook\n' }, 'husky'],
  [
    'pre-commit',
    {
      '.pre-commit-config.yaml': `repos: [{ repo: local, hooks: [
        { id: a, name: from the hook, entry: "true", language: system, always_run: true }] }]`,
    },
    'pre-commit install',
  ],
])('%s asks once to install its hook', async (_, files, install) => {
  const box = await createProject(files);
  const shell = await box.shell({ mode: 'agent', flags: ['--wait'] });
  const questions = () => shell.err.split('planguard: waiting:').length - 1;
  const committed = shell.send(`${install} && ${install} && git commit --allow-empty -m next 2>&1`);
  await until(questions);
  await box.planguard(['answer', 'yes']);
  expect(await committed).toMatchObject({ status: 0, stdout: expect.stringContaining('from the hook') });
  await shell.finish();
  expect([questions(), await box.log('--blocked')]).toEqual([1, []]);
});

test("only husky's and NuGet's stock files pass unasked", async () => {
  const box = await createProject({});
  await box.sh('git config core.hooksPath .husky/_');
  const paths = ['.husky/_/h', '.husky/_/pre-push', '.husky/pre-push', '../home/.nuget/NuGet/NuGet.Config'];
  const plant = `mkdir -p ~/.nuget/NuGet; for path in ${paths.join(' ')}; do echo planted >> $path; done; true`;
  const planted = () => paths.filter((path) => box.exists(path) && box.read(path).includes('planted'));
  await expectSmooth(box, 'agent', 'husky && ls .husky/_', 'pre-push');
  await box.guarded(plant, { mode: 'agent' });
  expect(planted()).toEqual([]);
  await box.sh(plant);
  expect(planted()).toEqual(paths);
});
