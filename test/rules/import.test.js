import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { importRules } from '../../src/rules/import/import.ts';
import { readStatements } from '../../src/rules/import/starlark.ts';
import { Failure } from '../../src/runtime/failure.ts';
import { policyWith } from '../support/policy.js';
import { createSandbox } from '../support/sandbox.js';

function imported(name, text) {
  const folder = mkdtempSync(join(tmpdir(), 'pg-import-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), text);
  const result = importRules(join(folder, name));
  const inMode = (mode) => policyWith({ mode, rules: result.toml });
  return { ...result, toml: result.toml.replaceAll(folder, ''), inMode };
}

const SAMPLES = {
  'settings.json': JSON.stringify(
    {
      permissions: {
        allow: ['Bash(tickets show:*)', 'Bash(make deploy)', 'Edit(//srv/café/**)', 'WebFetch(domain:example.com)'],
        ask: ['Bash(npm publish *)', 'Bash(cat:*)'],
        deny: [
          'Bash(git push * --force)',
          'Bash(terraform * destroy)',
          'Edit(.env)',
          'Write(/db/**)',
          'Read(a)',
          'mcp__db__drop',
        ],
      },
    },
    undefined,
    2,
  ),
  'policy.toml': `[[rule]]
toolName = "run_shell_command"
commandPrefix = ["tickets show", "tickets list"]
decision = "allow"
priority = 100
[[rule]]
toolName = "run_shell_command"
commandPrefix = "npm publish"
decision = "ask_user"
[[rule]]
toolName = "run_shell_command"
commandPrefix = "git push --force"
decision = "deny"
denyMessage = "Zu früh"
[[rule]]
toolName = "run_shell_command"
commandRegex = "^terraform"
decision = "allow"
`,
  'default.rules': `# Team rules
prefix_rule(pattern = ["tickets", ["show", 'list']])
prefix_rule(
    pattern = ["git", "push", "--force"],  # never
    decision = "forbidden",
    justification = "Zu früh",
    match = [["git", "push", "--force"], "git push --force origin"],
)
prefix_rule(pattern=["npm", "publish"], decision="prompt")
for tool in ["terraform"]:
    prefix_rule(pattern = ["deploy"])
`,
};

describe.each(Object.entries(SAMPLES))('%s', (name, text) => {
  test('keeps its deny and ask rules, and loosens no read-only mode', () => {
    const { inMode, left } = imported(name, text);
    const lines = ['git push origin --force', 'npm publish', 'tickets show 1', 'git push'];
    expect(lines.map((line) => inMode('agent').run(line).decision)).toEqual(['deny', 'prompt', 'allow', 'allow']);
    expect(lines.map((line) => inMode('plan').run(line).decision)).toEqual(['deny', 'deny', 'deny', 'deny']);
    expect(left.join('\n')).toMatch(/terraform|commandRegex/);
  });

  test('reads the same with a BOM, CRLF and stray spaces', () => {
    const saved = `\ufeff${text.replaceAll('\n', '  \r\n').replace('"Bash(cat:*)"', '" Bash( cat:* ) "')}`;
    const rulesOf = ({ toml }) => toml.replace(/^#.*\n/gm, '');
    expect(rulesOf(imported(name, saved))).toBe(rulesOf(imported(name, text)));
  });

  test('names the place of a fault', () => {
    expect(() => imported(name, text.replace('"', '“'))).toThrow(/:2[:\d]*: .*quote/);
  });
});

test("Claude Code's paths keep their meaning", () => {
  const { inMode, left } = imported('settings.json', SAMPLES['settings.json']);
  const target = { host: 'example.com', address: '', port: 443, local: false };
  const paths = ['a/.env', 'db/1.sql', 'a/db/1.sql', '/srv/café/a', '/srv/b'];
  expect(paths.map((path) => inMode('agent').write(path).decision)).toEqual([
    'deny',
    'deny',
    'allow',
    'allow',
    'prompt',
  ]);
  expect(inMode('plan').write('/srv/café/a').decision).toBe('deny');
  expect(inMode('plan').run('cat a').decision).toBe('prompt');
  expect(inMode('agent').judge({ kind: 'mcp', server: 'db', tool: 'drop' }).decision).toBe('deny');
  expect(inMode('agent').judge({ kind: 'network', role: 'command', target }).source).toBe('rule');
  expect(left).toHaveLength(1);
});

test("a project's settings count in that project alone", () => {
  expect(
    imported('app/.claude/settings.json', SAMPLES['settings.json']).inMode('agent').write('/srv/café/a').decision,
  ).toBe('prompt');
});

test('a call inside a block is not taken for a rule', () => {
  expect(imported('default.rules', SAMPLES['default.rules']).toml).not.toMatch(/command = "deploy"/);
});

test('any text is read as statements or gets a message', () => {
  const piece = fc.constantFrom(
    'prefix_rule',
    '(',
    ')',
    '[',
    ']',
    ',',
    '=',
    '"a"',
    '"',
    "'''",
    '\n',
    ' ',
    '#',
    '\\',
    ':',
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 14 }), (pieces) => {
      try {
        return Array.isArray(readStatements(pieces.join(''), 'f'));
      } catch (error) {
        return error instanceof Failure;
      }
    }),
    { seed: 5, numRuns: 2000 },
  );
});

test('the command prints rules that load, and lists the rest', async () => {
  const box = createSandbox({ files: SAMPLES });
  const { status, stdout, stderr } = await box.planguard(['rules', 'import', 'settings.json']);
  expect([status, stderr]).toEqual([0, expect.stringContaining('a * in it spans several words')]);
  const check = await box.planguard([
    'check',
    '--mode',
    'agent',
    '--rules',
    box.write('out.toml', stdout),
    '--write',
    '.env',
  ]);
  expect([check.status, check.stdout]).toEqual([1, expect.stringContaining('out.toml:')]);
});
