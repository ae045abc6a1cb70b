import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseGitConfig } from '../../src/trust/git-config.ts';

const piece = fc.constantFrom(
  '[core]',
  '[Remote "a.b"]',
  '[x.y]',
  'pager',
  'Url',
  ' = ',
  '=',
  'v',
  '"',
  '\\',
  '\\"',
  '#',
  ';',
  ' ',
  '\n',
  '\n',
  '\r\n',
  '\r',
  '\\\n',
);

test('every key that git finds in a config is found, or the config counts as unreadable', () => {
  let compared = 0;
  const check = (pieces) => {
    const input = `[user]\nname = ${pieces.join('')}`;
    let found;
    try {
      found = parseGitConfig(Buffer.from(input)).map(({ keys }) => keys.join('.'));
    } catch {
      return;
    }
    const git = spawnSync('git', ['config', '--file=-', '--list', '--name-only'], {
      input,
      encoding: 'utf8',
      cwd: '/',
    });
    if (git.status !== 0) return;
    expect(found).toEqual(git.stdout.trimEnd().split('\n'));
    compared += found.length - 1;
  };
  fc.assert(fc.property(fc.array(piece, { minLength: 4, maxLength: 14 }), check), { seed: 1, numRuns: 300 });
  expect(compared).toBeGreaterThan(10);
});
