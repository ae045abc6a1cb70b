// Each step that depends on how much a run did, at a usual size and at ten times that.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { writeTree } from '../contenders.js';

export const title = 'Steps at a size of 500 and of 5,000 files, refs, rules or refusals, once each';

const CHANGE = 'sed -i s/value/worth/ module-*/* && git commit -qam change';

/** Yields a name and the work to time. What stands between them only prepares. */
function* stepsOf({ root, planguard, run, env: base }, cwd, size) {
  const env = { ...base, XDG_STATE_HOME: `${cwd}-state` };
  const sh = (line) => run(['bash', '-c', line], { cwd, env });
  const command = (line, status) => () => run([planguard, ...line.split(' ')], { cwd, env, status });
  const guarded = (flags, line) => () =>
    run([planguard, '--mode', 'agent', ...flags, '--', 'bash', '-c', line], { cwd, env });
  const refs = (verb) => `seq ${size} | sed 's|.*|${verb}|' | git update-ref --stdin`;
  mkdirSync(cwd);
  writeTree(cwd, size);
  sh(
    `git init -q && git config gc.auto 0 && git add -A && git commit -qm first && ${refs('create refs/tags/old& HEAD')}`,
  );

  yield ['a run that edits and commits', guarded([], CHANGE)];
  yield ['diff', command('diff')];
  yield ['rewind --git, of that', command('rewind --git --yes')];
  yield ['kept', command('kept')];
  yield ['kept --to', command(`kept 1 --to ${cwd}-kept`)];
  yield ['a run that deletes tags', guarded([], refs('delete refs/tags/old&'))];
  yield ['rewind, of that', command('rewind --yes')];
  guarded(['--propose'], CHANGE)();
  yield ['apply', command('apply --yes')];
  yield ['diff inside a run', guarded([], `touch new{1..${size}}; ${planguard} diff`)];
  yield ['a run that is refused a store', guarded([], `for n in $(seq ${size}); do read < ~/.netrc; done 2>&-; true`)];

  const rules = `${cwd}.toml`;
  const rule = (_, n) => `[[allow]]\nhost = "*.host${n}.test"\n[[deny]]\nread = "/srv/secret${n}/**"\n`;
  writeFileSync(rules, `version = 1\n${Array.from({ length: size / 2 }, rule).join('')}`);
  yield ['check --host', command(`check --rules ${rules} --host a.host7.test`)];
  yield ['check --read', command(`check --rules ${rules} --read /srv/secret7/a`, 1)];
  yield ['a start under those rules', guarded(['--rules', rules], 'true')];

  const library = createRequire(import.meta.url)(join(root, 'dist/library.cjs'));
  const refused = async () => {
    const child = library.spawn('bash', ['-c', `for n in $(seq ${size}); do : > no$n; done 2>&-`], { cwd, env });
    await once(
      child.on('blocked', () => {}),
      'close',
    );
  };
  yield ["the library's spawn, with refusals", refused];
  yield ['log --runs', command('log --runs')];
}

export async function run(tools) {
  const { scratch, home, time, ms, ratio } = tools;
  writeFileSync(join(home, '.netrc'), 'machine files.test password dummy\n');
  const times = new Map();
  for (const size of [500, 5000]) {
    for (const [name, work] of stepsOf(tools, join(scratch, `${size}`), size))
      times.set(name, [...(times.get(name) ?? []), await time(work)]);
  }
  return [...times].map(([name, [small, large]]) => ({
    name,
    value: `${ms(small)}, ${ms(large)} (${ratio(large, small)})`,
  }));
}
