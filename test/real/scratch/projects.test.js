// Exploring real projects in plan mode, from zsh with a version manager, in a network that has only loopback.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createSandbox, snapshot, toolsFolder } from '../../support/sandbox.js';
import { isolate } from '../support/network.js';

const NODE_TOOLS = join(toolsFolder, 'node-projects/node_modules');
const ZSHRC = `autoload -Uz compinit && compinit -u
HISTFILE=~/.zsh_history SAVEHIST=100
eval "$(rbenv init - zsh)"
`;

async function createProject(files, prepare) {
  const box = createSandbox({ files: { ...files, '../home/.zshrc': ZSHRC } });
  await isolate(box);
  Object.assign(box.env, { PATH: `${toolsFolder}/projects/bin:${NODE_TOOLS}/.bin:${box.env.PATH}`, UV_OFFLINE: '1' });
  // Debian's ruby as a managed version, so that it starts through a shim.
  box.mkdir('../home/.rbenv/versions/debian/bin');
  symlinkSync('/usr/bin/ruby', join(box.home, '.rbenv/versions/debian/bin/ruby'));
  box.write('.ruby-version', 'debian\n');
  const { status, stdout, stderr } = await box.run(['zsh', '-ic', `git init -q -b main && ${prepare}`]);
  expect(status, stdout + stderr).toBe(0);
  return box;
}

/** Each line gives its expected text with no refusal shown, and nothing in the project or the home changes. */
async function explore(box, cases) {
  const state = () => [
    box.snapshot({ times: true }),
    snapshot(box.home, { skip: (name) => /^\.local(\/state)?$/.test(name) }),
  ];
  const before = state();
  for (const [line, expected] of [...cases, ["ruby -e 'puts ENV[%q(RBENV_VERSION)]'", 'debian']]) {
    const { status, stdout, stderr } = await box.planguard(['--', 'zsh', '-ic', line]);
    expect.soft(`${stdout}${stderr}`, line).not.toMatch(/planguard:|read-only|EROFS|warning: /i);
    expect.soft([status, stdout], `${line}\n${stderr}`).toEqual([0, expect.stringContaining(expected)]);
  }
  expect(state()).toEqual(before);
}

const COMMIT = 'git add -A && git commit -qm start';

test.each([
  ['in use', 'true'],
  ['whose store is empty', 'rm -r .git/lfs'],
])('a git-lfs repository %s', async (_, last) => {
  const box = await createProject(
    { 'touched.bin': 'a'.repeat(99_999), 'changed.bin': 'b'.repeat(99_999) },
    `git lfs install && git lfs track '*.bin' && ${COMMIT} && touch -d tomorrow touched.bin && echo c >> changed.bin && ${last}`,
  );
  await explore(box, [
    ['git status --short | tr "\\n" .', ' M changed.bin.'],
    ['git diff', '+size 100001'],
    ['git diff --stat HEAD', '1 file changed'],
    ['git log -p', 'oid sha256:'],
    ['git lfs ls-files', 'touched.bin'],
    ['git lfs status | grep -o "[a-z]*.bin" | tr "\\n" .; echo end', 'changed.bin.end'],
  ]);
});

test('a pnpm monorepo', async () => {
  const json = (value) => JSON.stringify(value);
  const options = {
    composite: true,
    strict: true,
    outDir: 'dist',
    types: [],
    lib: ['es2020'],
    moduleResolution: 'bundler',
    module: 'esnext',
  };
  const scripts = { typecheck: 'tsc --noEmit', test: 'vitest run' };
  const box = await createProject(
    {
      '.gitignore': 'node_modules\n',
      'package.json': json({ name: 'root', private: true, scripts: { test: 'pnpm -r test' } }),
      'pnpm-workspace.yaml': 'packages: ["packages/*"]\n',
      'packages/lib/package.json': json({ name: 'lib', version: '1.0.0', main: 'index.ts' }),
      'packages/lib/index.ts': 'export const answer = 42;\n',
      'packages/app/package.json': json({ name: 'app', type: 'module', scripts, dependencies: { lib: 'workspace:*' } }),
      'packages/app/tsconfig.json': json({ compilerOptions: options, files: ['main.ts'] }),
      'packages/app/main.ts': "export { answer } from 'lib';\n",
      'packages/app/main.test.ts':
        "import { answer } from '@/main';\ntest('answers', () => expect(answer).toBe(42));\n",
      'packages/app/vitest.config.ts': `import { defineConfig } from 'vitest/config';
        export default defineConfig({ resolve: { alias: { '@': __dirname } }, test: { globals: true } });`,
    },
    `pnpm install --offline && ln -s ${NODE_TOOLS}/vitest packages/app/node_modules &&
      mkdir -p node_modules/.bin && ln -s ${NODE_TOOLS}/.bin/tsc node_modules/.bin && ${COMMIT} && echo >> package.json`,
  );
  await explore(box, [
    ['git status --short', 'M package.json'],
    ['git diff --stat', 'package.json'],
    ['pnpm -r list', 'lib@link:../lib'],
    ['pnpm -r typecheck', 'Done'],
    ['NO_COLOR=1 pnpm test', '1 passed'],
    ['cd packages/app && NO_COLOR=1 npm test', '1 passed'],
    ['npx tsc --noEmit -p packages/app && echo checked', 'checked'],
    ['npm pkg get name', 'root'],
    ['npm ls', 'root@'],
  ]);
});

test('a uv project', async () => {
  const box = await createProject(
    {
      'test_app.py':
        'from app import main\n\ndef test_main(tmp_path):\n    (tmp_path / "a").write_text("a")\n    assert main\n',
    },
    `uv init -q --package --name app && uv venv -q --system-site-packages && uv sync -q && ${COMMIT} && echo >> pyproject.toml`,
  );
  await explore(box, [
    ['git status --short', 'M pyproject.toml'],
    ['git diff --stat', 'pyproject.toml'],
    ["uv run python -c 'print(1)'", '1'],
    ["uv run python -c 'import app; app.main()'", 'Hello from app'],
    ['uv run python -m pytest -q', '1 passed'],
    ['PYTHONPATH=src uv run pytest -q --lf', '1 passed'],
    ['uv run mypy src', 'Success'],
    ['uv tree', 'app v0.1.0'],
    ['uv lock --check && echo locked', 'locked'],
    ['uv pip list', 'app'],
  ]);
});

test('a cargo project', async () => {
  const box = await createProject(
    {
      'Cargo.toml': '[package]\nname = "app"\nversion = "0.1.0"\n[dependencies]\nlib = { path = "lib" }\n',
      'src/main.rs': 'fn main() {}\n#[test]\nfn works() {}\n',
      'lib/Cargo.toml': '[package]\nname = "lib"\nversion = "0.1.0"\n',
      'lib/src/lib.rs': '',
    },
    `cargo generate-lockfile --offline && ${COMMIT}`,
  );
  await explore(box, [
    ['cargo metadata --format-version 1', `"target_directory":"${box.path('target')}"`],
    ['cargo tree', 'lib v0.1.0'],
    ['cargo pkgid', 'app@0.1.0'],
    ['cargo check && echo checked', 'checked'],
    ['cargo test', '1 passed'],
  ]);
});
