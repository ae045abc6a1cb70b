// What hiding files costs: with the defaults, with `hide = false`, and with a rule that makes the broker open every file.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { contenders, ratios, timeInside, writeTree } from './guard.js';

export const title = 'Hidden files';

export async function run(tools) {
  const { workspace, root, scratch, planguard } = tools;
  const withRules = (name, toml) => {
    writeFileSync(join(scratch, name), `version = 1\n${toml}\n`);
    return [planguard, '--mode', 'agent', '--rules', join(scratch, name), '--'];
  };
  const prefixes = {
    ...contenders(tools),
    'hide = false': withRules('off.toml', '[secrets]\nhide = false'),
    '.env rule': withRules('env.toml', '[[deny]]\nread = "**/.env"'),
  };
  const row = (name, line, before) => ({
    name,
    value: ratios(
      tools,
      timeInside(tools, prefixes, line, { before: () => before && tools.run(['bash', '-c', before]), rounds: 5 }),
    ),
  });

  writeTree(join(workspace, 'tree'), 5000);
  mkdirSync(join(workspace, 'c'));
  const parts = Array.from({ length: 40 }, (_, index) => `part${index}`);
  for (const part of parts) {
    writeFileSync(join(workspace, `c/${part}.c`), `#include <stdio.h>\nvoid ${part}(void) { puts("${part}"); }\n`);
    if (part.endsWith('0'))
      writeFileSync(join(workspace, `c/${part}.test.js`), `require('node:test')('${part}', () => {});\n`);
  }
  writeFileSync(join(workspace, 'c/Makefile'), `all: ${parts.map((part) => `${part}.o`).join(' ')}\n`);
  return [
    row('grep -r, 5,000 files', 'grep -r value4999 tree'),
    row('rg, 5,000 files', 'rg value4999 tree'),
    row('make -j4, 40 C files', 'TMPDIR=$PWD/c make -C c -j4', 'rm -f c/*.o'),
    row('tsc, this project', `${root}/node_modules/.bin/tsc -p ${root}`),
    row('node --test, 4 files', 'node --test c/*.test.js'),
  ];
}
