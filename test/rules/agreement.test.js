import { symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { asLogged, checkSteps, commandVerdicts, shellLine } from '../support/agreement.js';
import { createSandbox } from '../support/sandbox.js';

const many = (item, length) => fc.array(item, { minLength: length, maxLength: length });
const effect = fc.constantFrom('allow', 'allow', 'prompt', 'deny');
const program = fc.constantFrom('git', 'tool', 'tool-2.1', 'alias', 'git-log');
const words = (...choices) => fc.array(fc.constantFrom(...choices), { maxLength: 3 });
const commandRule = fc
  .tuple(effect, program, words('log', 'push', 'p*', '-f'), fc.boolean())
  .map(
    ([name, first, rest, grants]) =>
      `[[${name}]]\ncommand = "${[first, ...rest].join(' ')}"${name === 'allow' ? `\nnetwork = ${grants}` : ''}`,
  );
const writeRule = fc
  .tuple(effect, fc.constantFrom('a/**', '**/*.md', 'b', '~/out/*', 'a/.env'))
  .map(([name, glob]) => `[[${name}]]\nwrite = "${glob}"`);
const argv = fc
  .tuple(program, words('log', 'push', '-C', '.', '-xf', '--no-pager', 'a b', ''))
  .map((parts) => parts.flat());
const PATHS = ['a', 'b', 'link', '.planguard/plans', '../home/out', '../home/.cache'].flatMap((folder) =>
  ['x.md', '.env'].map((name) => `${folder}/${name}`),
);

test.each(['ask', 'plan', 'agent'])(
  'check and the broker agree on random rules and requests in %s mode',
  async (mode) => {
    const samples = fc.sample(fc.tuple(many(commandRule, 6), many(writeRule, 3), many(argv, 60)), {
      seed: mode.charCodeAt(1),
      numRuns: 2,
    });
    for (const [commandRules, writeRules, commands] of samples) {
      const box = createSandbox();
      for (const folder of ['a', 'b', 'c', '.planguard/plans', '../home/out', '../home/.cache']) box.mkdir(folder);
      symlinkSync('c', box.path('link'));
      for (const name of ['git', 'tool', 'tool-2.1', 'git-log'])
        box.write(`${box.home}/bin/${name}`, '#!/bin/sh\n', 0o755);
      symlinkSync('tool', `${box.home}/bin/alias`);
      box.rules([...commandRules, ...writeRules].join('\n'));
      const writes = PATHS.map((path) => `echo > ${path}`).join('\n');
      const checkedWrites = (await checkSteps(box, mode, writes)).filter(({ kind }) => kind === 'write');

      const script = [
        ...commands.map(([name, ...args]) => shellLine([`${box.home}/bin/${name}`, ...args])),
        writes,
      ].join('\n');
      await box.guarded(`. ${box.write('../script', script)}`, { mode });
      const records = await box.log('--all');
      const { live, checked } = await commandVerdicts(
        box,
        mode,
        records.filter(({ path }) => path?.startsWith(box.home)),
      );
      expect(Object.keys(live).length).toBe(new Set(commands.map(shellLine)).size);
      expect(checked).toEqual(live);
      const byPath = (list) => Object.fromEntries(list.map((one) => [one.path, asLogged(one)]));
      expect(byPath(records.filter(({ kind }) => kind === 'write'))).toEqual(byPath(checkedWrites));
    }
  },
);
