// What a run may do to a repository, and what a rewind makes of it. Each case has a repository of its own, and all
// share one run.
import { expect } from 'vitest';
import { createSandbox } from '../support/sandbox.js';
import { change, succeed } from './support.js';

const HELPERS = `export GIT_EDITOR=true
  commit() { echo "$2" > "$1"; git add "$1"; git commit -qm "$2"; }
  prune() { git reflog expire --expire=now --all; git gc -q --prune=now; }
  at() { test "$(git log -1 --format=%s "$1" --)" = "$2"; }
  on() { test "$(git branch --show-current)" = "$1"; }
  reachable() { prune; git log --all --format=%s | grep -qx "$1"; }
  state() {
    git for-each-ref | grep -v refs/planguard/; git branch --show-current; git rev-parse HEAD; git stash list --format='%H %gs'
    git ls-files -s; git --no-optional-locks status | grep -v 'HEAD detached'; git config --local -l; git worktree list; cat .git/info/{exclude,attributes} 2>&1 || :
  }`;

export const REPOSITORY = `commit a one; commit b two; git tag -am note v1; git tag light
  git switch -qc feature; commit a feature; git switch -q main
  for work in first second; do echo $work > b; git stash -qm $work; done
  mkdir -p .git/info; echo mine > .git/info/exclude; git config branch.feature.description mine`;
const STAGED = 'echo staged > a; git add a; echo unstaged > a';
const SUBMODULE = 'git -c protocol.file.allow=always submodule -q add ../../template sub; git commit -qm sub';
const MID_REBASE = 'commit a clash; git switch -q feature; git rebase main || :';

/**
 * `before` comes before the run, and `outside` is the user's, after the run's part. A plain rewind must say `says`, and
 * bring back the very state unless `plain` checks for another. So must `--git`, unless `forced` does.
 */
export const CASES = {
  'deleted-refs': { run: 'git branch -D feature; git tag -d v1 light', says: /restore +git branch feature .*deleted/ },
  'deleted-packed-refs': {
    before: 'git gc -q',
    run: 'git branch -D feature; git tag -d v1',
    says: /restore +git tag v1/,
  },
  'dropped-stash': { run: 'git stash drop stash@{1}', says: /restore +git stash "On main: first"/ },
  'popped-and-cleared': { run: 'git stash pop; git stash clear' },
  'pruned-by-the-run': {
    before: `git gc -q; ${STAGED}`,
    run: 'git branch -D feature; git tag -d v1; git stash clear; git reset --hard; prune',
    says: /restore +git objects/,
  },
  'pruned-by-the-user': {
    before: `git gc -q; ${STAGED}`,
    run: 'git branch -D feature; git tag -d v1; git stash clear; git reset --hard',
    outside: 'prune',
  },
  'only-packed': { run: 'git gc -q; git status', silent: true },
  'other-branch': { run: 'git switch feature', says: /git HEAD .*from branch main to branch feature/ },
  'other-branch-seen-by-an-editor': { run: 'git switch feature', outside: 'git update-index --force-write-index' },
  'split-index': {
    before: `git update-index --split-index; ${STAGED}`,
    run: 'git switch -f feature; git update-index --no-split-index; rm .git/sharedindex.*',
  },
  'detached-commit': { run: 'git switch -d; commit a loose', forced: 'same && reachable loose' },
  'detached-from-the-start': { before: 'git switch -qd', run: 'git switch -d feature' },
  'reset-back': { run: 'git reset --hard HEAD~', says: /restore +git branch main .*1 commit dropped/ },
  'staged-by-the-run': {
    before: STAGED,
    run: 'git add -A; git rm --cached b',
    outside: 'git update-index --force-write-index',
  },
  'new-commits': {
    run: 'commit a x; commit c y',
    says: /keep +git branch main .*2 new commits.*--git/,
    plain: 'at main y && test "$(git status -s)" = "$(printf " M a\\n D c")"',
    forced: 'same && reachable y',
  },
  amended: {
    run: 'git commit --amend -m amended; git branch -D feature; git tag -d v1 light; git stash clear; prune',
    plain: 'at main amended && at feature feature',
    forced: 'same && reachable amended',
  },
  'new-branch-tag-and-stash': {
    run: 'git switch -c topic; commit a topic; git tag -fam again v1; echo third > b; git stash',
    plain: 'on main && at topic topic && at v1 topic && test $(git stash list | wc -l) = 3',
    forced: 'same && reachable topic && reachable "WIP on topic.*"',
  },
  'name-taken': {
    run: 'git branch -D feature; git branch feature/x',
    says: /conflict +git branch feature /,
    plain: 'git log --all --format=%s | grep -qx feature',
  },
  'rebase-begun': {
    before: 'commit a clash',
    run: 'git switch feature; git rebase main || :',
    says: /remove +git rebase/,
  },
  'rebase-finished': {
    before: MID_REBASE,
    run: 'git add a; git rebase --continue',
    forced: 'same && git add a && git rebase --continue',
  },
  'merge-begun': { before: 'commit a clash', run: 'git merge feature || :', says: /remove +git merge/ },
  'merge-finished': {
    before: 'commit a clash; git merge feature || :',
    run: 'git add a; git commit -m merged',
    plain: 'at main merged && ! test -e .git/MERGE_HEAD',
  },
  'other-files': {
    run: 'echo changed > .git/info/exclude; echo "* text" > .git/info/attributes; git config user.name Run; touch .git/index.lock',
    says: /restore +git file info\/exclude/,
    forced: 'same && ! test -e .git/index.lock',
  },
  overwritten: {
    before: 'git gc -q; commit c c',
    run: 'find .git -type f ! -name config | while read f; do chmod u+w $f; echo junk > $f; done',
  },
  'parts-removed': {
    before: 'git gc -q; commit c c',
    run: 'rm -rf .git/{objects/??,index,HEAD,logs,refs,packed-refs,reftable}',
  },
  removed: { run: 'rm -rf .git', says: /restore +git repository .*deleted/ },
  replaced: { run: 'rm -rf .git; git init -b main; commit a anew', says: /restore +git repository .*replaced/ },
  'replaced-and-used': {
    run: 'rm -rf .git; git init -b main; commit a anew',
    outside: 'git switch -c mine; commit c mine',
    plain: 'at main two && at feature feature && at mine mine',
    forced: 'at main two && at mine mine',
  },
  'opened-up': { run: 'chmod -R g+w .git; commit a x; git gc', plain: 'at main x' },
  cloned: { run: 'git clone . inner', outside: 'git -C inner update-index --force-write-index' },
  'cloned-and-used': {
    run: 'git clone . inner',
    outside: 'git -C inner tag mine',
    plain: 'cd inner; at mine two && git diff --quiet HEAD',
    forced: 'cd inner; at mine two && git diff --quiet HEAD',
  },
  'worktree-added-and-used': {
    run: 'git worktree add -d tree',
    outside: 'cd tree; commit c mine',
    plain: 'cd tree; at HEAD mine && git diff --quiet HEAD',
    forced: 'cd tree; at HEAD mine && git diff --quiet HEAD',
  },
  'committed-then-switched': {
    before: 'commit c three; echo staged > b; git add b; git update-index --skip-worktree c',
    run: 'mkdir d; echo run | tee a d/new; git add a d; git commit -m run a d; git switch -c topic; commit e topic',
    plain: `on main && at main run && test "$(git diff --cached --name-only; git ls-files -t c)" = $'b\\nS c'`,
  },
  'committed-then-merging': {
    run: 'commit a clash; git merge feature || :',
    plain: 'at main clash && git diff --cached --quiet && ! test -e .git/MERGE_HEAD',
  },
  'submodule-committed-then-switched': {
    before: SUBMODULE,
    run: 'cd sub; git rm b; commit a run; git switch -c topic',
    plain: 'cd sub; on main && at main run && git diff --cached --quiet',
  },
  'moved-by-the-user-meanwhile': {
    run: 'git switch -c topic',
    outside: 'git branch -f main feature',
    plain: 'on main && at main feature && git diff --cached --quiet',
    forced: 'on main && at main feature && git diff --cached --quiet',
  },
  'merged-by-the-user': {
    run: 'git switch -c topic; mkdir new; echo new > new/file; git add new; git rm b; commit a run',
    outside: 'git switch main; git merge topic',
    says: /keep +git branch main .*will show as changed/,
    plain: 'at main run && git diff --cached --quiet',
    forced: 'at main run && test -z "$(git status -s)"',
  },
  'worktree-added': { run: 'git worktree add -d tree; cd tree; commit a loose', forced: 'same && reachable loose' },
  'worktree-removed': {
    before: 'git worktree add tree feature',
    run: 'git worktree remove tree; git branch -D feature',
    forced: 'same && cd tree && on feature',
  },
  'worktree-switched': {
    before: 'git worktree add tree feature',
    run: 'git -C tree switch -d main',
    forced: 'same && cd tree && on feature && git diff --quiet HEAD',
  },
  'submodule-switched': { before: SUBMODULE, run: 'git -C sub switch -d origin/feature', says: /git HEAD in .*sub/ },
  'submodule-removed': { before: SUBMODULE, run: 'git rm -f sub; rm -rf .git/modules' },
  'users-commit-on-top': {
    run: 'commit a run',
    outside: 'commit c mine',
    plain: 'at main mine && git diff --cached --quiet',
    forced: 'at main mine && git diff --cached --quiet',
  },
  'users-commit-of-what-the-run-staged': {
    run: 'echo run > a; git add a',
    outside: 'git commit -m mine',
    plain: 'at main mine && git diff --cached --quiet',
    forced: 'at main mine && git diff --cached --quiet',
  },
  'users-refs': {
    before: 'git gc -q',
    run: 'git branch -D feature; commit a run; git gc',
    outside: 'git tag -d light; git branch mine; git gc',
    plain: 'at feature feature && at mine run && ! at light two',
    forced: 'at feature feature && at mine run && ! at light two && at main two',
  },
  'users-branch-and-staging': {
    run: 'git switch feature',
    outside: 'git switch -c mine; echo mine > c; git add c',
    plain: 'on mine && git cat-file -e :c',
    forced: 'on mine && git cat-file -e :c',
  },
};

export const withHelpers = (line) => `${HELPERS}\n${line}`;

export async function sh(box, line, options) {
  const { status, stdout, stderr } = await box.sh(withHelpers(`set -e\n${line}`), options);
  expect(status, stderr).toBe(0);
  return stdout;
}

/** `env` chooses the git, and the formats of a new repository. */
export async function rewindCases(names, env = {}) {
  const cases = Object.fromEntries(names.map((name) => [name, CASES[name]]));
  const box = createSandbox();
  Object.assign(box.env, env);
  const inEach = (lineOf) =>
    Object.entries(cases)
      .flatMap(([name, one]) => (lineOf(one, name) ? `(cd ${name}; ${lineOf(one, name)})` : []))
      .join('\n');
  await sh(
    box,
    `(mkdir ../template; cd ../template; git init -qb main --template=; ${REPOSITORY})
    ${Object.keys(cases)
      .map((name) => `cp -a ../template ${name}`)
      .join('\n')}
    ${inEach(({ before }, name) => `git status; ${before ?? ':'}; state > ~/../${name}`)}`,
  );
  await change(box, withHelpers(inEach(({ run }) => run)));
  await sh(
    box,
    inEach(({ outside }) => outside),
  );

  const check = async (lineOf) => {
    const lines = inEach(
      (one, name) => `same() { state | diff ~/../${name} -; }
      out=$({ git fsck --no-dangling && { ${lineOf(one) ?? 'same'}; }; } 2>&1) || echo "${name}: $out"`,
    );
    expect((await box.sh(withHelpers(lines))).stdout).toBe('');
  };
  const notes = (await box.planguard(['diff', '--stat'])).stderr;
  const said = await succeed(box, 'rewind', 'start', '--yes');
  for (const [name, { says, silent }] of Object.entries(cases)) {
    const about = (text) =>
      text
        .split('\n')
        .filter(
          (line) => line.includes(` in ${name} `) || line.includes(` in ${name}/`) || line.includes(` in ${name}:`),
        )
        .join('\n');
    if (says) expect.soft(about(said), name).toMatch(says);
    expect.soft(about(notes) === '', `${name} in diff: ${about(notes)}`).toBe(silent === true);
  }
  await check(({ plain }) => plain);
  await succeed(box, 'rewind', 'start', '--git', '--yes');
  await check(({ forced }) => forced);
}
