import fc from 'fast-check';
import { parse, stringify } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { conversationFree, parseArguments, wordsOf } from '../../src/agents/arguments.ts';
import { givenThrough, pairsOf } from '../../src/agents/carriers.ts';
import { canonical } from '../../src/agents/documents.ts';
import { localPortOf } from '../../src/agents/ports.ts';
import { pickProfile } from '../../src/agents/profiles.ts';
import { readCatalog } from '../../src/agents/read-profiles.ts';
import { entriesIn, keyRules } from '../../src/planting/entries.ts';

const catalog = readCatalog('rules/agents');
const profileNamed = (wanted) => catalog.profiles.find(({ name }) => name === wanted);
const seeded = { seed: 4, numRuns: 300 };

test.each([
  ['claude -p x', 'claude', '-p x'],
  ['/opt/bin/claude.exe', 'claude', ''],
  ['npx -y @openai/codex@latest exec x', 'codex', 'exec x'],
  ['npm exec --package @google/gemini-cli -- gemini -y', 'gemini', '-y'],
  ['env -u X A=1 timeout -k 1 60 bunx opencode-ai run', 'opencode', 'run'],
  ['mise exec node@22 -- claude -c', 'claude', '-c'],
  ['direnv exec . claude', 'claude', ''],
  ['node --require x /lib/node_modules/@openai/codex/bin/index.js -m x', 'codex', '-m x'],
  ['uvx --from aider-chat aider claude', undefined, 'claude'],
  ['echo claude', undefined, 'claude'],
  ['env bash -c claude', undefined, '-c claude'],
])('`%s` has the profile %s', (line, name, rest) => {
  const { profile, start } = pickProfile(catalog, line.split(' '));
  expect([profile?.name, line.split(' ').slice(start).join(' ')]).toEqual([name, rest]);
});

describe("an agent's arguments", () => {
  test('come back word for word', () => {
    const word = fc.oneof(
      fc.string(),
      fc.constantFrom('--', '-p', '-c', '-mx', '--add-dir', '--model=a', '--yolo', '-'),
    );
    const check = (words, profile) => {
      const { items, tail } = parseArguments(words, profile);
      expect([...wordsOf(items), ...tail]).toEqual(words);
    };
    fc.assert(fc.property(fc.array(word), fc.constantFrom(...catalog.profiles), check), seeded);
  });

  test.each([
    ['claude', '-p old --model opus --resume 12 --verbose', '--model opus --verbose', true],
    ['claude', '--dangerously-skip-permissions old', '--dangerously-skip-permissions', false],
    ['codex', '-m exec resume --last old', '-m exec', false],
    ['codex', 'exec --json old', '--json', true],
    ['gemini', '-y -i old -r 3', '-y', false],
    ['opencode', 'project --prompt old -c', 'project', false],
  ])('%s %s keeps `%s` at a restart', (name, line, kept, headless) => {
    const { options, isHeadless } = conversationFree(line.split(' '), profileNamed(name));
    expect([wordsOf(options).join(' '), isHeadless]).toEqual([kept, headless]);
  });
});

const key = fc.oneof(fc.stringMatching(/^[a-z]{1,4}$/), fc.constantFrom('a.b', 'a b', '/x:0', '名'));
const { table } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.string({ unit: 'binary-ascii' }),
    fc.nat(),
    fc.boolean(),
    fc.array(fc.string()),
    tie('table'),
  ),
  table: fc.dictionary(key, tie('value'), { maxKeys: 3, noNullPrototype: true }),
}));

test('settings survive the trip through KEY=VALUE pairs', () => {
  const check = (inner) => {
    const words = pairsOf({ top: inner }).flatMap((pair) => ['-c', pair]);
    const given = givenThrough({ form: 'pairs', flag: '--config' }, parseArguments(words, profileNamed('codex')), '/');
    expect(canonical(given)).toBe(canonical({ top: inner }));
  };
  fc.assert(fc.property(table, check), seeded);
});

describe('what runs code in a settings file', () => {
  const entries = (path, text) => entriesIn(Buffer.from(text), path, 'settings', keyRules([{ code: ['hooks'] }]));

  test('does not depend on how the file was saved, or on its other settings', () => {
    const check = (hooks, other) => {
      const plain = entries('a.json', JSON.stringify({ hooks }));
      const saved = `\ufeff// mine\r\n${JSON.stringify({ other, hooks }, null, 2).replaceAll('\n', '\r\n')}`;
      expect(entries('a.json', saved)).toEqual(plain);
      expect(entries('a.toml', stringify(parse(stringify({ other, hooks }))))).toEqual(plain);
    };
    fc.assert(fc.property(table, table, check), seeded);
  });

  test.each(
    [
      '{"hook\\u0073":{"a":1}}',
      '{"hooks":{},"hooks":{"a":1}}',
      '{/**/"__proto__":{"hooks":{"a":1}}}',
      '{"hooks":{"a":1}} trailing',
      `{"hooks":${'['.repeat(100_000)}${']'.repeat(100_000)}}`,
    ].map((text) => [text.slice(0, 40), text]),
  )('is found in %s', (_start, text) => expect(entries('a.json', text).size).toBe(1));
});

test.each([
  ['http://localhost:4000/v1', 4000],
  ['HTTPS://127.0.0.1', 443],
  ['socks5h://user:key@[::1]', 1080],
  ['0.0.0.0:11434', 11434],
  ['https://api.example.com:8443', undefined],
  ['http://localhost.example.com:80', undefined],
  ['postgres://localhost:5432', undefined],
  ['see http://localhost:1', undefined],
])('the local port of %s is %s', (address, port) => expect(localPortOf(address)).toBe(port));
