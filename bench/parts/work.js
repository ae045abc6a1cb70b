// Everyday work that the guard was not tuned to.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { contenders, ratios, timeInside, writeTree } from './guard.js';

export const title = 'Everyday work';

export async function run(tools) {
  const { workspace, root, planguard } = tools;
  const sh = (line) => tools.run(['bash', '-c', line]);
  const prefixes = contenders(tools);
  const row = (name, line, before, among = prefixes) => ({
    name,
    value: ratios(tools, timeInside(tools, among, line, { before: () => before && sh(before), rounds: 5 })),
  });

  mkdirSync(join(workspace, 'c'));
  const parts = Array.from({ length: 60 }, (_, index) => `part${index}`);
  for (const part of parts)
    writeFileSync(join(workspace, `c/${part}.c`), `#include <stdio.h>\nvoid ${part}(void) { puts("${part}"); }\n`);
  writeFileSync(join(workspace, 'c/Makefile'), `all: ${parts.map((part) => `${part}.o`).join(' ')}\n`);
  sh(
    `mkdir packs app; for name in zod marked commander diff; do tar czf packs/$name.tgz -C ${root}/node_modules $name; done`,
  );
  writeTree(join(workspace, 'repo/tree'), 10_000);
  sh(
    'cd repo && git init -q -b empty && git commit -q --allow-empty -m empty && git checkout -qb full && git add -A && git commit -qm full',
  );

  const install =
    'npm install --prefix app --cache app/cache --offline --no-audit --no-fund --ignore-scripts ./packs/*.tgz';
  const reading = { unguarded: [], plan: [planguard, '--'], gated: [planguard, '--gated', '--'] };
  return [
    row('make -j8, 60 C files', 'TMPDIR=$PWD/c make -C c -j8', 'rm -f c/*.o'),
    row('npm install, 4 packages', install, 'rm -rf app; mkdir app'),
    row('git checkout, 10,000 files', 'git -C repo checkout -q full', 'git -C repo checkout -q empty'),
    row('rm -rf, 10,000 files', 'rm -rf doomed', 'cp -r repo/tree doomed'),
    row('git status, 10,000 files', 'git -C repo status', undefined, reading),
    row('grep -r, 10,000 files', 'grep -r value9999 repo/tree', undefined, reading),
  ];
}
