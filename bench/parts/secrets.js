// What hiding files costs: with the defaults, with `hide = false`, and with a rule that makes the broker open every file.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { contenders, ratios, timeInside, writeCProject, writeTree } from '../contenders.js';

export const title = 'Hidden files';

export async function run(tools) {
  const { workspace, root, scratch, planguard } = tools;
  const withRules = (name, toml) => {
    writeFileSync(join(scratch, name), `version = 1\n${toml}\n`);
    return [planguard, '--mode', 'agent', '--rules', join(scratch, name), '--'];
  };
  const own = {
    'hide = false': withRules('off.toml', '[secrets]\nhide = false'),
    '.env rule': withRules('env.toml', '[[deny]]\nread = "**/.env"'),
  };
  const row = (among, yardstick, target) => (name, line, before) => {
    const times = timeInside(tools, among, line, { before: () => before && tools.run(['bash', '-c', before]) });
    const share = times[yardstick] ? ` (${tools.ratio(times.planguard, times[yardstick])} ${yardstick})` : '';
    return { name, value: ratios(tools, times) + share, target };
  };
  const peers = contenders(tools, ['landstrip', 'landstrip hiding nothing', 'empty broker']);
  const search = row({ ...peers, ...own }, 'landstrip', '0.33x');
  const work = row({ ...contenders(tools, []), ...own }, 'hide = false', '1.2x');
  const floor = contenders(tools, ['empty broker', 'empty broker without reads']);
  const build = row({ ...floor, ...own }, 'hide = false', '1.2x');

  writeTree(join(workspace, 'tree'), 5000);
  writeCProject(join(workspace, 'c'), 40);
  const sources = ['node_modules', 'package.json', 'rules', 'scripts', 'src', 'tsconfig.json'];
  mkdirSync(join(workspace, 'project'));
  tools.run(['cp', '-r', ...sources.map((name) => join(root, name)), 'project']);
  for (const name of 'abcd')
    writeFileSync(join(workspace, `${name}.test.js`), `require('node:test')('${name}', () => {});\n`);
  return [
    search('grep -r, 5,000 files', 'grep -r value4999 tree'),
    search('rg, 5,000 files', 'rg value4999 tree'),
    build('make -j4, 40 C files', 'TMPDIR=$PWD/c make -C c -j4', 'rm -f c/*.o'),
    work('the build of this project', 'node project/scripts/build.js'),
    work('tsc, this project', `${root}/node_modules/.bin/tsc -p ${root}`),
    work('node --test, 4 files', 'node --test *.test.js'),
  ];
}
