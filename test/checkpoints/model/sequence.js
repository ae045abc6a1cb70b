// What must hold for one tree of the model test. A view is what `observe.js` saw of it at one time.
import { isDeepStrictEqual } from 'node:util';

const keysOf = (items) => [...(items instanceof Map ? items.keys() : items)];
const without = (items, ...others) => keysOf(items).filter((item) => !others.some((other) => other?.has(item)));

function differences(wanted, found) {
  const keys = new Set([...Object.keys(wanted), ...Object.keys(found)]);
  const differing = [...keys].filter((key) => !isDeepStrictEqual(wanted[key], found[key]));
  return differing.map(
    (key) => `${JSON.stringify(key)}: ${JSON.stringify(found[key])}, not ${JSON.stringify(wanted[key])}`,
  );
}

/** To part two names of a file, and change nothing in it, is no change that a proposal has. */
function withLinksOf(wanted, { entries }) {
  const plain = (path, entry) => (wanted.entries[path]?.includes(' = ') ? entry : entry.split(' = ')[0]);
  return Object.fromEntries(Object.entries(entries).map(([path, entry]) => [path, plain(path, entry)]));
}

export class Sequence {
  log = [];
  /** Whether the user has acted since the run began. */
  isEdited = false;
  /** The contents that must never be lost. */
  contents = new Set();
  /** When the user wrote each content and commit of theirs. */
  usersWork = new Map();
  seen = new Set();
  /** The commits that the user gave up, as by expiring the stash's log. */
  givenUp = new Set();

  constructor(tree, seed, { hasGit, isShared }, tally) {
    Object.assign(this, { tree, seed, hasGit, isShared, tally });
  }

  /** One fault a sequence: the next may only follow from it. */
  check(promise, breaches) {
    if (breaches.length === 0 || this.hasFailed) return;
    this.hasFailed = true;
    this.tally.faults.push(
      [`Seed ${this.seed}, ${this.tree}: ${promise}`, ...breaches, 'after', ...this.log].join('\n  '),
    );
  }

  mustKeep({ contents }) {
    for (const content of keysOf(contents)) this.contents.add(content);
    for (const content of keysOf(contents)) this.seen.add(content);
  }

  userActed(before, after) {
    this.isEdited = true;
    this.tally.usersEdits++;
    // What the user destroys is not planguard's to keep.
    for (const content of without(before.contents, after.contents)) {
      this.contents.delete(content);
      this.usersWork.delete(content);
    }
    if (before.git)
      for (const commit of without(before.git.commits, after.git.commits)) {
        this.givenUp.add(commit);
        this.usersWork.delete(commit);
      }
    const commits = before.git?.isSound ? without(after.git.commits, before.git.commits) : [];
    for (const work of [...without(after.contents, before.contents, this.seen), ...commits])
      this.usersWork.set(work, after.time);
    this.mustKeep({ contents: without(after.contents, before.contents) });
  }

  rewound({ before, after, target }, isGit, said, held) {
    this.tally.rewinds++;
    const lines = said.split('\n').filter((line) => new RegExp(`\\b${this.tree}\\b`).test(line));
    this.log.push(...lines);
    const recent = [...this.usersWork].flatMap(([work, time]) => (time > target.time ? work : []));
    this.check(
      "the user's edits stay",
      without(
        recent.filter((one) => before.contents.has(one)),
        after.contents,
      ),
    );
    const cutOff = held.filter(({ inode }) => before.inodes.has(inode) && !after.inodes.has(inode));
    this.check(
      'a file that is open keeps a name',
      cutOff.map(({ inode }) => before.inodes.get(inode)),
    );
    if (this.hasGit) this.checkRepository(before.git, after.git, target.git, recent);
    // Once a rewind has moved the user's file, it need only be kept, like any other.
    for (const [content, path] of after.contents)
      if (before.contents.get(content) !== path) this.usersWork.delete(content);
    // The user is told to stop the program that holds a new file, and to rewind again.
    if (this.isEdited || (held.length > 0 && lines.some((line) => line.startsWith('  in use')))) return;
    this.tally.exactRewinds++;
    this.check('the files are as they were', differences(target.entries, after.entries));
    if (!target.git?.isSound) return;
    const [then, now] = [target.git.state, after.git.state];
    // After `git reflog expire` the stash has a ref, and no list.
    const isListed = then.stashes.length > 0 || !then.refs['refs/stash'];
    if (isGit || isDeepStrictEqual(then.refs, now.refs))
      this.check(
        'git is as it was',
        differences(then, { ...now, stashes: isGit && isListed ? now.stashes : then.stashes }),
      );
    const isBlocked = (name) =>
      Object.keys(now.refs).some((other) => `${other}/`.startsWith(`${name}/`) || name.startsWith(`${other}/`));
    this.check(
      'no ref is missing',
      Object.keys(then.refs).filter((name) => !isBlocked(name)),
    );
    this.check('no stash is missing', without(then.stashes, new Set(now.stashes)));
    this.check('HEAD and the config are as they were', differences([then.head, then.config], [now.head, now.config]));
  }

  checkRepository(before, after, target, recent) {
    if (!target.isSound) return;
    this.check('the repository is sound', after.isSound ? [] : ['it is not']);
    this.check("the checkpoint's commits can be reached", without(target.commits, after.commits, this.givenUp));
    // A repository that took the place of another goes into the store as a whole.
    if (![...target.commits].some((commit) => before.commits.has(commit))) return;
    this.check('the newer commits can be reached', without(before.commits, after.commits));
    this.check(
      "the user's commits can be reached",
      without(
        recent.filter((one) => one.length === 40),
        after.commits,
      ),
    );
  }

  applied({ began, before, proposed, after, discarded }, isChosen) {
    this.mustKeep({ contents: without(proposed.contents, began.contents) });
    this.tally.applies += Number(isChosen);
    const usersEdits = [...this.usersWork.keys()].filter((one) => before.contents.has(one));
    this.check("an apply leaves the user's edits", without(usersEdits, after.contents));
    if (isChosen && !this.isEdited)
      this.check('an apply gives the proposed files', differences(proposed.entries, withLinksOf(proposed, after)));
    if (!isChosen) this.check('an apply changes only what was chosen', differences(before.entries, after.entries));
    if (!this.hasGit) return;
    // A repository that the proposal deleted goes into the store, and the rewind must bring it back.
    if (proposed.git.isSound) {
      this.check('an apply loses no commit', without(before.git.commits, after.git.commits));
      const elsewhere = [began, after, discarded].map(({ git }) => git.commits);
      this.check("the proposal's commits can be reached", without(proposed.git.commits, ...elsewhere));
    }
    // The branches that it made stay after a rewind.
    this.isEdited = true;
  }

  ended({ contents }, saved) {
    this.tally.sequences++;
    this.check('every content can be reached', without(this.contents, contents, saved));
  }
}
