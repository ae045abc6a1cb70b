import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { policyWith } from '../support/policy.js';

const MODES = ['ask', 'plan', 'edit', 'build', 'agent'];
const scope = {
  only: ['/u/work/src/only.js'],
  plan: {
    files: ['/u/work/src/new/plan.js', '/u/work/web/package.json', '/u/work/lib/**'],
    except: ['/u/work/lib/keep.js'],
    output: [
      { glob: '/u/work/**/dist/**', ignored: true },
      { glob: '/u/work/dist/kept', ignored: false },
      { glob: '/u/work/**/.env*', ignored: true },
    ],
  },
};
const mkdir = { operation: 'mkdir' };

// One letter a mode: allow, prompt, deny.
test.each([
  ['src/app.js', {}, 'dddpa'],
  ['.planguard/plans/a.md', {}, 'dadaa'],
  ['.planguard/plans/a.sh', {}, 'dddpa'],
  ['.planguard', mkdir, 'dadaa'],
  ['.planguard/other', mkdir, 'dddpa'],
  ['src/only.js', {}, 'ddapa'],
  ['src/new/plan.js', {}, 'dddaa'],
  ['src/new', mkdir, 'dddaa'],
  ['src/new', { operation: 'symlink' }, 'dddpa'],
  ['lib/keep.js', {}, 'dddpa'],
  ['web/package-lock.json', {}, 'dddaa'],
  ['pnpm-lock.yaml', {}, 'dddaa'],
  ['Cargo.lock', {}, 'dddpa'],
  ['web/dist/a.js', {}, 'dddaa'],
  ['src/.ruff_cache/a', {}, 'dddaa'],
  ['src/other', mkdir, 'dddpa'],
  ['src/only.js.tmpl', {}, 'dddpa'],
  ['dist/kept', {}, 'dddpa'],
  ['dist/.env.local', {}, 'dddpa'],
  ['.git/refs/heads/config', {}, 'dddaa'],
  ['.git/config', {}, 'dddaa'],
  ['.git', { operation: 'rename-from', exists: true, isFolder: true }, 'dddpa'],
  ['/tmp/run/tmp/a/b', {}, 'aaaaa'],
  ['/tmp/new', {}, 'aaaaa'],
  ['/tmp/old', { exists: true }, 'dddpp'],
  ['/tmp/old/new', {}, 'dddpp'],
  ['/tmp/mine/new', { ownTemp: true }, 'aaaaa'],
  ['/u/.cache/pip/a', {}, 'dddaa'],
  ['/u/.cache', { operation: 'symlink' }, 'dddpp'],
  ['/u/.ssh/known_hosts', {}, 'dddaa'],
  ['/u/.bashrc', {}, 'dddpp'],
  ['/u/work2/a', {}, 'dddpp'],
  ['/u/.config/planguard/a.toml', {}, 'ddddd'],
  ['.planguard/rules.toml', {}, 'ddddd'],
  ['.planguard', { operation: 'rename-to', isFolder: true }, 'ddddd'],
  ['.planguard', { operation: 'symlink' }, 'ddddd'],
  ['/u/.config', { operation: 'chmod', locksOut: true, exists: true, isFolder: true }, 'ddddd'],
])('%s %j is %s', (path, more, expected) => {
  expect(MODES.map((mode) => policyWith({ mode, scope }).write(path, more).decision[0]).join('')).toBe(expected);
});

test("a linked worktree's git folders are written in the writing modes alone", () => {
  const places = { gitFolders: ['/u/main/.git/worktrees/w', '/u/main/.git'] };
  const letters = (path) => MODES.map((mode) => policyWith({ mode, places }).write(path).decision[0]).join('');
  expect(['.git/objects/ab', '.git/worktrees/w/commondir', 'a.js'].map((path) => letters(`/u/main/${path}`))).toEqual([
    'dddaa',
    'dddaa',
    'dddpp',
  ]);
});

describe('a workspace stays read-only', () => {
  test.each(['/tmp', '/tmp/work', '/u/.npm/work', '/u/.claude', '/tmp/claude-1/work'])('at %s', (workspace) => {
    const policy = policyWith({
      places: { workspace },
      agent: { state: ['/u/.claude/**'], scratch: ['/tmp/claude-*/**'] },
    });
    for (const role of ['launcher', 'agent', 'command']) {
      expect(policy.write('new', { role, ownTemp: true }).decision).toBe('deny');
    }
  });

  test("but for the agent's state, when the workspace is home", () => {
    const policy = policyWith({ places: { workspace: '/u' }, agent: { state: ['/u/.claude/**', '/u/.claude.json*'] } });
    const byAgent = (path) => policy.write(path, { role: 'agent' }).decision;
    expect(['.claude/a', '.claude.json.lock', '.zshenv'].map(byAgent)).toEqual(['allow', 'allow', 'deny']);
  });

  test('during a proposal, though its copy lies in a read-only tree', () => {
    const places = { workspace: '/u/copies/1', readOnlyTrees: ['/u/work', '/u/copies'] };
    const policy = policyWith({ mode: 'agent', places, rules: '[[allow]]\nwrite = "/**"' });
    expect(policy.write('a').decision).toBe('allow');
    for (const path of ['/u/work/a', '/u/copies/2/a'])
      expect(policy.write(path)).toMatchObject({ decision: 'deny', final: true });
  });
});

describe('write-then-rename', () => {
  const policy = policyWith({ mode: 'edit', scope, agent: { state: ['/u/.claude.json'] } });

  test.each(['only.js.tmp.12.ab', 'only.js.0a1b2c3d-1111-2222-3333-444455556666.tmp', 'sedAb12Cd', '.only.js.1.tmp'])(
    'may use %s',
    (name) => expect(policy.write(`src/${name}`)).toMatchObject({ decision: 'allow', provisional: true }),
  );

  test('opens no other sibling, folder or existing file', () => {
    for (const path of ['src/other.js.tmp', 'lib/sedAb12Cd', 'src/only.js.bak'])
      expect(policy.write(path).decision).toBe('deny');
    expect(policy.write('src/only.js.tmp', { exists: true }).decision).toBe('deny');
    expect(policy.write('src/only.js.tmp', mkdir).decision).toBe('deny');
    expect(policy.write('/u/.zshenv', { role: 'agent' }).decision).toBe('deny');
    expect(policy.write('/u/.claude.json.tmp.1', { role: 'agent' }).provisional).toBe(true);
    expect(policy.write('/u/.claude.json.tmp.1').decision).toBe('deny');
  });

  test('lets the temp file be finished or dropped', () => {
    const own = (operation) => policy.write('src/sedAb12Cd', { operation, exists: true, provisional: true }).decision;
    expect(['open', 'chmod', 'unlink', 'rename-from', 'rename-to'].map(own)).toEqual([
      'allow',
      'allow',
      'allow',
      'allow',
      'deny',
    ]);
  });

  test('is asked about under the real name', () => {
    const building = policyWith({ mode: 'build', scope });
    expect(building.write('src/app.js.tmp.12.ab').provisional).toBe(true);
    expect(building.write('src/app.js', { operation: 'rename-to' }).decision).toBe('prompt');
    expect(building.write('/u/sedAb12Cd').provisional).toBe(true);
    expect(building.write('/etc/cron.d/sedAb12Cd').decision).toBe('prompt');
  });

  test('does not get round a deny rule', () => {
    expect(policyWith({ mode: 'agent', rules: '[[deny]]\nwrite = "*.tmp"' }).write('a.tmp').decision).toBe('deny');
  });
});

test('a deny rule covers a folder, dotfiles, odd names and a link on the way', () => {
  const policy = policyWith({ mode: 'agent', rules: '[[deny]]\nwrite = ["db/migrations", "keys/*"]' });
  for (const path of ['db/migrations/a/1.sql', 'keys/.a', 'keys/a\nb'])
    expect(policy.write(path).decision).toBe('deny');
  expect(policy.write('db', { operation: 'symlink' }).decision).toBe('deny');
  expect(policy.write('db/seed.sql').decision).toBe('allow');
});

test('routine probes are quiet, and real writes are not', () => {
  const policy = policyWith();
  for (const path of ['.git/index.lock', 'a/__pycache__/a.pyc', 'data/app.db']) {
    expect(policy.write(path)).toMatchObject({ decision: 'deny', quiet: true });
  }
  expect(policy.write('data/app.db', { truncates: true }).quiet).toBeUndefined();
  expect(policy.write('data/app.db', { operation: 'unlink', exists: true }).quiet).toBeUndefined();
  expect(policy.write('a', { role: 'helper' }).quiet).toBe(true);
});

test("an agent's replaced sandbox leaves nothing looser", () => {
  const withSandbox = (writes) => policyWith({ mode: 'agent', agent: { replacedSandbox: { network: true, writes } } });
  expect(['a', '.git/index', '.git'].map((path) => withSandbox(false).write(path).decision)).toEqual([
    'allow',
    'allow',
    'prompt',
  ]);
  expect(withSandbox(true).write('a').decision).toBe('prompt');
});

const part = fc.constantFrom('a', 'b', '.git', '.planguard', 'rules.toml', 'hooks');
const path = fc
  .tuple(
    fc.constantFrom('/u/work', '/u', '/u/.cache', '/tmp', '/tmp/run/tmp', '/u/.config/planguard'),
    fc.array(part, { maxLength: 2 }),
  )
  .map(([top, parts]) => [top, ...parts].join('/'));
const operation = fc.constantFrom('open', 'mkdir', 'symlink', 'unlink', 'rename-from', 'rename-to', 'chmod');
const rules = fc
  .array(
    fc.tuple(
      fc.constantFrom('allow', 'prompt', 'deny', 'exception'),
      fc.constantFrom('/**', '~/**', 'a/**', '**/b', 'a/*/hooks', '~/.cache/a'),
    ),
    { maxLength: 3 },
  )
  .map((list) => list.map(([effect, glob]) => `[[${effect}]]\nwrite = "${glob}"`).join('\n'));

test('no rule, answer, grant or role opens a protected path', () => {
  fc.assert(
    fc.property(fc.constantFrom(...MODES), rules, operation, fc.boolean(), (mode, toml, operation, exists) => {
      const everything = ['/**'];
      const policy = policyWith({
        mode,
        rules: toml,
        agent: { state: everything },
        allowances: [{ kind: 'write', glob: '/**' }],
      });
      const more = {
        operation,
        exists,
        role: 'agent',
        ownTemp: true,
        provisional: true,
        grant: { writes: everything },
      };
      for (const target of ['/u/.config/planguard', '/u/.config/planguard/a.tmp', '.planguard/rules.toml']) {
        expect(policy.write(target, more)).toMatchObject({ decision: 'deny', final: true });
      }
    }),
    { seed: 5, numRuns: 100 },
  );
});

test('where all below a folder is said to be allowed, it is', () => {
  let claims = 0;
  fc.assert(
    fc.property(
      fc.constantFrom(...MODES),
      rules,
      path,
      fc.array(part, { minLength: 1, maxLength: 3 }),
      operation,
      (mode, toml, folder, below, operation) => {
        const policy = policyWith({ mode, rules: toml });
        if (!policy.allowsAllBelow(policy.change(folder, { operation: 'rename-from', exists: true, isFolder: true })))
          return;
        claims += 1;
        expect(policy.write([folder, ...below].join('/'), { operation, exists: true }).decision).toBe('allow');
      },
    ),
    { seed: 5, numRuns: 600 },
  );
  expect(claims).toBeGreaterThan(50);
});

test('a prompt that only tightens opens no temp name in a read-only mode', () => {
  const rules = '[[prompt]]\nwrite = "**"\nonly_tightens = true';
  expect(policyWith({ rules }).write('src/a.tmp.1').decision).toBe('deny');
  expect(policyWith({ rules, mode: 'agent' }).write('src/a.tmp.1').provisional).toBe(true);
});
