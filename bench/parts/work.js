// Everyday work that the guard was not tuned to.
import { join } from 'node:path';
import { contenders, ratios, timeInside, writeTree } from '../contenders.js';

export const title = 'Everyday work';

export async function run(tools) {
  const { workspace, root, planguard } = tools;
  const sh = (line) => tools.run(['bash', '-c', line]);
  const prefixes = contenders(tools, ['landstrip']);
  const row = (name, line, before, among = prefixes) => ({
    name,
    value: ratios(tools, timeInside(tools, among, line, { before: () => before && sh(before) })),
  });

  sh(
    `mkdir packs app; for name in zod marked commander diff; do tar czf packs/$name.tgz -C ${root}/node_modules $name; done`,
  );
  writeTree(join(workspace, 'repo/tree'), 10_000);
  sh(
    `cd repo && git init -q -b empty && git commit -q --allow-empty -m empty && git checkout -qb full && touch -d '1 minute ago' tree/*/* && git add -A && git commit -qm full && tar cf ../tree.tar tree`,
  );

  const install =
    'npm install --prefix app --cache app/cache --offline --no-audit --no-fund --ignore-scripts ./packs/*.tgz';
  const reading = { unguarded: [], plan: [planguard, '--'], gated: [planguard, '--gated', '--'] };
  return [
    row('tar x, 10,000 files', 'tar xf tree.tar -C out', 'rm -rf out; mkdir out'),
    row('npm install, 4 packages', install, 'rm -rf app; mkdir app'),
    row('cp -r, 10,000 files', 'cp -r repo/tree out', 'rm -rf out'),
    row(
      'sed -i, 1,000 files',
      'sed -i s/value/worth/ out/module-1?/* out/module-2?/*',
      'rm -rf out; cp -r repo/tree out',
    ),
    row('rg, node_modules', `rg -uu -c function ${root}/node_modules`),
    row('git status, 10,000 files', 'git -C repo status', undefined, reading),
    row('grep -r, 10,000 files', 'grep -r value9999 repo/tree', undefined, reading),
  ];
}
