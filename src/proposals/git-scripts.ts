// The git commands of an apply. They run guarded. The copy's own config counts only where nothing can be written; where
// the real repository is written, the copy is no more than a folder of objects.
import { Failure } from '../runtime/failure.ts';
import { runGuarded } from '../runtime/guarded.ts';
import { plainLine, plainText } from '../text/plain.ts';
import type { Repository } from './repositories.ts';

const MAX_WAIT_MS = 600_000;

const PRELUDE = `
set -eo pipefail; shopt -s inherit_errexit
proposed=$1 real=$2 objects=$3
export GIT_NO_REPLACE_OBJECTS=1 GIT_NO_LAZY_FETCH=1
unset GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_NAMESPACE
at() { git -c core.hooksPath=/dev/null -c core.commitGraph=false -c core.fsync=all --work-tree=. --git-dir="$@"; }
both() { GIT_ALTERNATE_OBJECT_DIRECTORIES=$objects at "$real" "$@"; }
stashes() { if at "$1" show-ref -q --verify refs/stash; then at "$1" rev-list -g refs/stash --; fi; }
label() { while read -r line; do echo "$1 $line"; done; }
`;

/** Reads commits that an outer repository points at. Prints lines of `KIND OBJECT DETAIL`. */
const SURVEY = String.raw`
listing=$(
  if id=$(at "$proposed" rev-parse -q --verify HEAD); then echo "ref $id HEAD $(at "$proposed" symbolic-ref -q HEAD)"; fi
  at "$proposed" for-each-ref --format='ref %(objectname) %(refname)' | { grep -av ' refs/remotes/\| refs/stash$' || true; }
  for head in "$proposed"/worktrees/*/HEAD; do
    if id=$(at "$proposed" rev-parse -q --verify "$(echo "$head" | grep -ao 'worktrees/[^/]*/HEAD$')"); then echo "worktree $id"; fi
  done
  stashes "$proposed" | label stash
  at "$proposed" cat-file --batch-check='pinned %(objectname)' | { grep '^pinned ' || true; }
)
echo "$listing"
if [ -z "$real" ]; then
  echo "$listing" | { grep -av ' refs/tags/' || true; } | cut -d' ' -f2 | at "$proposed" rev-list --stdin --not --remotes | label new
  exit
fi
at "$real" for-each-ref --format='has %(objectname) %(refname) %(if)%(worktreepath)%(then)busy%(end)'
stashes "$real" | label has
new=$({ echo "$listing" | cut -d' ' -f2; stashes "$real" | sed 's/^/^/'; } | { grep . || true; } | both rev-list --parents --stdin --not --all)
echo "$new" | label new
echo "$new" | cut -d' ' -f1 | both diff-tree --stdin -r -m --root --no-abbrev | { grep -a '^:[0-7]* 160000 ' || true; } | cut -d' ' -f4 | label pins
`;

/**
 * Reads lines of `KIND OBJECT REF OLD`. A stash is a merge, whose changes `git log -p` and `-S` pass over. So its branch
 * gets a stash with the same first parents, and as further ones those changes as a plain commit, and the original.
 */
const IMPORT = `
wanted=$(cat)
tips() { echo "$wanted" | cut -d' ' -f2; }
{ tips; echo --not; at "$real" for-each-ref --format='%(objectname)'; } | both pack-objects -q --revs --stdout | at "$real" $4 >/dev/null
tips | at "$real" rev-list --objects --quiet --stdin --not --all
if [ -d "$proposed/lfs/objects" ]; then
  lfs=$(cd "$(at "$real" rev-parse --git-common-dir)"; pwd)
  (cd "$proposed"; find lfs/objects -type f | while read -r file; do [ -e "$lfs/$file" ] || cp --parents "$file" "$lfs"; done)
fi
updates=$(echo "$wanted" | while read -r kind id ref old; do
  if [ "$kind" = stash ]; then
    fact() { at "$real" log -1 --no-show-signature --format="$1" "$id" --; }
    export GIT_{AUTHOR,COMMITTER}_NAME="$(fact %an)" GIT_{AUTHOR,COMMITTER}_EMAIL="$(fact %ae)" GIT_{AUTHOR,COMMITTER}_DATE="$(fact %aI)"
    commit() { at "$real" commit-tree -m "$(fact %s)" "$@"; }
    untracked=$(at "$real" rev-parse -q --verify "$id^3" || commit "$(at "$real" mktree </dev/null)")
    plain=$(commit -p "$id^" "$id^{tree}")
    id=$(commit -p "$id^" -p "$id^2" -p "$untracked" -p "$plain" -p "$id" "$id^{tree}")
  fi
  if [ -n "$old" ]; then echo "update $ref $id $old"; else echo "create $ref $id"; fi
done)
echo "$updates" | at "$real" update-ref -m 'planguard apply' --stdin
`;

/** Names pass as latin1, as git's need not be UTF-8. */
async function run(
  workspace: string,
  mode: string,
  script: string,
  repository: Repository,
  lines: string[],
  last = '',
) {
  const { proposed, real = '', tree } = repository;
  const objects = `"${proposed.replace(/["\\]/g, '\\$&')}/objects"`;
  const { status, stdout, stderr } = await runGuarded(
    ['bash', '-c', PRELUDE + script, 'git', proposed, real, objects, last],
    {
      workspace,
      mode,
      limits: { readsCopies: true },
      input: Buffer.from(lines.map((line) => `${line}\n`).join(''), 'latin1'),
      signal: AbortSignal.timeout(MAX_WAIT_MS),
    },
  );
  if (status === 0) return stdout.toString('latin1');
  const where = tree ? ` in ${plainLine(tree)}` : '';
  throw new Failure(
    `git could not bring over the proposal's commits${where}, so the proposal is still waiting. Fix this, or add --no-branch to go without them:\n${plainText(`${stderr}`).trim()}`,
  );
}

/** The words of each line that git printed, by its first. */
export async function survey(
  workspace: string,
  repository: Repository,
  pinned: string[],
): Promise<(kind: string) => string[][]> {
  const rows = (await run(workspace, 'ask', SURVEY, repository, pinned)).split('\n').map((line) => line.split(' '));
  return (kind) =>
    rows
      .filter(([first, id = '']) => first === kind && /^[\da-f]{40,64}$/.test(id))
      .map((row) => row.slice(1).filter(Boolean));
}

export async function importRefs(
  workspace: string,
  repository: Repository,
  lines: string[],
  isLarge: boolean,
): Promise<void> {
  await run(workspace, 'agent', IMPORT, repository, lines, isLarge ? 'index-pack --stdin' : 'unpack-objects -q');
}
