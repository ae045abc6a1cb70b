// Seeded operations for the model's trees.
import { hash } from 'node:crypto';
import { isRoot } from '../../support/sandbox.js';

/** Few names, so that operations meet. As latin1: the last is not UTF-8. */
const NAMES = ['a', 'a', 'b', 'b', 'c d', '\xff\n'];
export const FILES = ['a/a/a', 'a/a/b', 'a/b', 'b/a', 'b/\xff\n', 'c d'];
/** Only root can look into a closed folder, to compare it. */
const MODES = [0o755, 0o700, 0o644, 0o600, 0o555, 0o444, 0].map((mode) => (isRoot ? mode : mode | 0o500));
const OFTEN = 'write append replace hold writeHeld writeHeld remove rename link'.split(' ');
const SELDOM = 'disguise release truncate touch mkdir exchange chmod symlink'.split(' ');

const commit = 'git add -A; git commit -qm TEXT';
export const PRUNE = 'git reflog expire --expire=now --all; git gc -q --prune=now';
export const REPOSITORY = `git init -qb main --template=; ${commit}; git tag -am TEXT x
  git switch -qc y; echo y > a/b; ${commit}; git switch -q main; echo stashed > b/a; git stash -q`;
/** These lose no commit. */
const ANYONES_GIT = [
  commit,
  commit,
  'git add -A',
  'git status',
  'git stash',
  'git branch NAME',
  'git tag NAME',
  'git switch -c NAME',
  'git switch y',
  'git pack-refs --all',
];
const RUNS_GIT = [
  ...ANYONES_GIT,
  'git switch -f main',
  'git switch -d',
  'git branch -D y',
  'git branch -D NAME',
  'git branch -M NAME',
  'git tag -d x',
  'git tag -f x',
  'git stash drop',
  'git stash pop',
  'git reset --hard',
  'git reset --hard HEAD~',
  'git commit --amend -am TEXT',
  'git rebase y',
  'git merge -m TEXT y',
  'git clean -fd',
  'git config user.name TEXT',
  PRUNE,
  'rm -rf .git',
  `rm -rf .git; git init -qb main --template=; ${commit}`,
];
/** From a proposal whose repository git can't read, an apply takes nothing. */
const DAMAGE = ['echo TEXT > .git/HEAD', 'rm -rf .git/refs/heads/* .git/index', 'rm -rf .git/objects/[0-7]?'];
const GIT = { user: ANYONES_GIT, proposal: RUNS_GIT, run: [...RUNS_GIT, ...DAMAGE] };

export function createDice(seed) {
  let throws = 0;
  const below = (limit) => hash('sha1', `${seed} ${throws++}`, 'buffer').readUInt32BE() % limit;
  const pick = (list) => list[below(list.length)];
  const chance = (share) => below(1000) < share * 1000;
  const path = () =>
    chance(0.7) ? pick(FILES) : Array.from({ length: pick([1, 1, 2, 3]) }, () => pick(NAMES)).join('/');
  /** No two operations write the same. */
  const text = () => `${throws}.${below(1000)}`;

  return {
    pick,
    below,
    chance,
    fileOperation: (tree) => ({
      tree,
      name: chance(0.01) ? 'large' : pick(chance(0.7) ? OFTEN : SELDOM),
      a: path(),
      b: path(),
      text: `${text()}\n`,
      mode: pick(MODES),
      flags: pick(['a', 'a', 'r+', 'w']),
      target: pick(['a', 'b', 'b/a', 'missing']),
    }),
    gitOperation: (tree, who) => ({
      tree,
      shell: pick(GIT[who])
        .replaceAll('NAME', pick(['y', 'z', 'z/z']))
        .replaceAll('TEXT', text()),
    }),
  };
}

export function describe({ shell, name, a, b, mode, flags, target }) {
  const more = { rename: b, exchange: b, link: b, chmod: mode?.toString(8), hold: flags, symlink: target }[name];
  return (
    shell ??
    [name, ...(/Held|release/.test(name) ? [] : [a, more].flatMap((one) => JSON.stringify(one) ?? []))].join(' ')
  );
}
