// Looks at the model's trees as a user would: at their files, and at their repositories through git.
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { readContent } from '../../../src/checkpoints/content.ts';
import { historySince, readCheckpoints } from '../../../src/checkpoints/history.ts';
import { keptOf } from '../../../src/checkpoints/kept.ts';
import { runFolder } from '../../../src/runtime/runs.ts';

const digest = (content) => createHash('sha1').update(content).digest('hex').slice(0, 12);

function* entriesIn(folder, prefix = '') {
  for (const name of fs.readdirSync(Buffer.from(folder, 'latin1'), 'latin1').sort()) {
    const location = Buffer.from(`${folder}/${name}`, 'latin1');
    const stats = fs.lstatSync(location);
    if (name !== '.git') yield { path: prefix + name, location, stats };
    if (name !== '.git' && stats.isDirectory()) yield* entriesIn(`${folder}/${name}`, `${prefix}${name}/`);
  }
}

/** `entries` say all that a rewind must bring back. A hard link says which earlier name it shares its file with. */
export function filesOf(folder) {
  const [entries, contents, inodes] = [{}, new Map(), new Map()];
  for (const { path, location, stats } of fs.existsSync(folder) ? entriesIn(folder) : []) {
    const content = stats.isFile() ? digest(fs.readFileSync(location)) : '';
    const target = stats.isSymbolicLink() ? fs.readlinkSync(location, 'latin1') : '';
    const twin = stats.isFile() ? inodes.get(stats.ino) : undefined;
    if (stats.isFile() && !twin) inodes.set(stats.ino, path);
    if (stats.isFile() && stats.size > 1) contents.set(content, path);
    entries[path] = `${stats.mode.toString(8)} ${content}${target}${twin ? ` = ${twin}` : ''}`;
  }
  return { entries, contents, inodes };
}

const ASK_GIT = `ask() {
  printf '\\1'; cd "$1" 2>/dev/null && test -e .git/HEAD || return
  git for-each-ref --format='%(refname) %(objectname)'; printf '\\2'; git ls-files -s; printf '\\2'
  git rev-list --objects --all $2 || echo broken
}`;

/** Returns a function that describes the repositories in some folders. It asks git only about those that changed. */
export function createGitObserver(box) {
  const known = new Map();
  const read = (folder, name) => {
    const file = join(folder, '.git', name);
    return fs.existsSync(file) ? fs.readFileSync(file, 'latin1') : '';
  };
  const stashesIn = (folder) => read(folder, 'logs/refs/stash').match(/(?<=^\w+ )\w+/gm) ?? [];
  const stampOf = (folder) =>
    fs.existsSync(`${folder}/.git`)
      ? [...entriesIn(`${folder}/.git`)].map(({ path, stats }) => path + stats.ctimeMs).join()
      : '';

  return async (folders) => {
    const stale = folders
      .map((folder) => [folder, stampOf(folder)])
      .filter(([folder, stamp]) => known.get(folder)?.stamp !== stamp);
    const script = stale.map(([folder]) => `ask ${folder} '${stashesIn(folder).join(' ')}'`).join('\n');
    const answers = stale.length > 0 ? (await box.sh(`${ASK_GIT}\n${script}`)).stdout.split('\x01').slice(1) : [];
    for (const [place, [folder, stamp]] of stale.entries()) {
      const [refs = '', index, objects = 'broken'] = answers[place].split('\x02');
      const named = refs.split('\n').filter((line) => line && !line.startsWith('refs/planguard/'));
      const state = {
        refs: Object.fromEntries(named.map((line) => line.split(' '))),
        head: read(folder, 'HEAD'),
        stashes: stashesIn(folder),
        index,
        config: read(folder, 'config'),
        underWay: ['rebase-merge/head-name', 'MERGE_HEAD'].map((name) => read(folder, name)).join(''),
      };
      const isSound = !objects.includes('broken');
      known.set(folder, { stamp, state, isSound, commits: new Set(objects.match(/^[0-9a-f]{40}$/gm)) });
    }
    return folders.map((folder) => known.get(folder));
  };
}

/** All that `planguard kept`, or a `diff` or `rewind` from some checkpoint, can read back from the box's runs. */
export function savedContents(box) {
  const contents = new Set();
  const add = ({ folder }, path, state) =>
    state.blob && !path.includes('/.git/') && contents.add(digest(readContent(folder, state)));
  const runs = dirname(box.runFolder());
  for (const name of fs.readdirSync(runs)) {
    // This process has a state folder of its own, from which the id leads to the box's.
    const run = { id: relative(runFolder(''), join(runs, name)), pid: 0, ended: true, workspace: box.workspace };
    for (const { store, files } of keptOf(run)) for (const [path, state] of files) add(store, path, state);
    for (const checkpoint of readCheckpoints(run))
      for (const [path, { old }] of historySince(checkpoint, checkpoint.end).paths) add(checkpoint.store, path, old);
  }
  return contents;
}
