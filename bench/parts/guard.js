// What the guard costs on six kinds of work, beside no guard and beside the other system-call broker.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { contenders, ratios, timeInside, writeCProject, writeTree } from '../contenders.js';

export const title = 'The guard, with its defaults';

const INSTALL = 'npm install --prefix app --offline --no-audit --no-fund --ignore-scripts';
/** A name, the timed line, and what prepares for it. */
const WORK = [
  ['rg, 5,000 files', 'rg value4999 package'],
  ['500 commands', 'for ((i = 0; i < 500; i++)); do /bin/true; done'],
  ['make -j4, 40 C files', 'TMPDIR=$PWD/c make -C c -j4', 'rm -f c/*.o'],
  ['npm install, 5,000 files', INSTALL, 'rm -rf app/node_modules'],
  ['git checkout, 5,000 files', 'git -C repo checkout -q full', 'git -C repo checkout -q empty'],
  ['rm -rf, 5,000 files', 'rm -rf doomed', 'cp -r package doomed'],
];

export async function run(tools) {
  const { workspace } = tools;
  const sh = (line) => tools.run(['bash', '-c', line]);
  const prefixes = contenders(tools, ['landstrip', 'empty broker']);
  writeTree(join(workspace, 'package'), 5000);
  writeFileSync(join(workspace, 'package/package.json'), JSON.stringify({ name: 'many', version: '1.0.0' }));
  writeCProject(join(workspace, 'c'), 40);
  sh(`tar czf many.tgz package && mkdir app && ${INSTALL} ./many.tgz`);
  sh(`mkdir repo && cd repo && git init -q -b empty && git commit -q --allow-empty -m empty &&
    git checkout -qb full && cp -r ../package . && git add -A && git commit -qm full`);

  const shares = [];
  const rows = WORK.map(([name, line, before]) => {
    const times = timeInside(tools, prefixes, line, { before: () => before && sh(before) });
    if (!times.landstrip) return { name, value: ratios(tools, times) };
    shares.push(times.planguard / times.landstrip);
    return { name, value: `${ratios(tools, times)} (${shares.at(-1).toFixed(2)} of landstrip)`, target: '1.1' };
  });
  const mean = shares.reduce((product, share) => product * share, 1) ** (1 / shares.length);
  return shares.length
    ? [...rows, { name: 'geometric mean', value: `${mean.toFixed(2)} of landstrip`, target: '0.6' }]
    : rows;
}
