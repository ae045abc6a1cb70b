import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NotReading } from '../../../src/policy/grammars/fault.ts';
import { matchGrammar } from '../../../src/policy/grammars/match.ts';
import { loadGrammar } from '../../../src/trust/grants/grammars.ts';

const SEEDED = { seed: 6, numRuns: 500 };
const names = readdirSync('rules/grammars').flatMap((file) => /^(.*)\.toml$/.exec(file)?.[1] ?? []);

function matches(name, args) {
  try {
    matchGrammar(loadGrammar(name), args);
    return true;
  } catch (error) {
    if (error instanceof NotReading) return false;
    throw error;
  }
}

test.each(names)('%s gives no flag two meanings in one place', (name) => {
  const grammar = loadGrammar(name);
  for (const { switches, options, checked } of [grammar, ...grammar.forms]) {
    const flags = [...switches, ...options, ...checked.flatMap((entry) => entry.flags)];
    expect(flags.filter((flag, at) => flags.indexOf(flag) !== at || !flag.startsWith('-'))).toEqual([]);
  }
});

test('among harmless flags, a writing one counts wherever it stands and however it is spelled', () => {
  const harmless = fc.constantFrom(['-s'], ['-fL'], ['-A', 'x'], ['-m5'], ['--retry=2'], ['-X', 'GET'], ['http://h']);
  const spelling = fc
    .tuple(
      fc.constantFrom(['-X', '--request'], ['-d', '--data'], ['-T', '--upload-file'], ['-F', '--form']),
      fc.nat(20),
    )
    .chain(([[short, long], cut]) => {
      const cluster = `-sS${short[1]}`;
      const forms = [[short, 'PUT'], [`${short}PUT`], [cluster, 'PUT'], [`${cluster}PUT`], [`${long}=PUT`]];
      return fc.constantFrom(...forms, [long.slice(0, 4 + cut), 'PUT']);
    });
  fc.assert(
    fc.property(fc.array(harmless), spelling, fc.array(harmless), (before, writing, after) => {
      expect(matches('curl', [...before, ...after].flat())).toBe(true);
      expect(matches('curl', [...before, writing, ...after].flat())).toBe(false);
    }),
    SEEDED,
  );
});

test('any arguments get a verdict', () => {
  const word = fc.oneof(fc.string(), fc.constantFrom('-', '--', '-X', '--a=', 'get', 'api', 'compose', '-c', '-f'));
  fc.assert(
    fc.property(fc.constantFrom(...names), fc.array(word), (name, args) => typeof matches(name, args) === 'boolean'),
    SEEDED,
  );
});
