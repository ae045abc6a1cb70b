// What each file of a git folder is for. See gitrepository-layout(5).

export type Part =
  | 'objects'
  | 'refs'
  | 'index'
  /** A rebase, merge, cherry-pick or bisection that is under way. */
  | 'operation'
  /** Of a git that was running. */
  | 'lock'
  /** What commits may need, and git only adds to or cleans up. */
  | 'data'
  /** What git makes again by itself. */
  | 'cache'
  /** Hooks, config and all else. */
  | 'file';

const PARTS: [Part, RegExp][] = [
  ['lock', /\.lock$|^gc\.pid$|^packed-refs\.new$|^objects\/(?:.*\/)?\.?tmp/],
  ['cache', /^objects\/(?:info\/(?:packs|commit-graph)|pack\/multi-pack-index)|^info\/refs$|^fsmonitor--daemon/],
  ['cache', /^(?:FETCH_HEAD|ORIG_HEAD|[A-Z_]+_EDITMSG|gc\.log)$/],
  ['data', /^objects\/info\/|^(?:lfs|annex|rr-cache)(?:\/|$)|^sharedindex\.|^shallow$/],
  ['objects', /^objects(?:\/|$)/],
  ['refs', /^(?:HEAD|packed-refs)$|^(?:refs|logs|reftable)(?:\/|$)/],
  ['index', /^index$/],
  [
    'operation',
    /^(?:rebase-merge|rebase-apply|sequencer)(?:\/|$)|^(?:\w+_HEAD|AUTO_MERGE|(?:MERGE|BISECT|SQUASH)_\w+)$/,
  ],
];

/** The path starts at the git folder. */
export function partOf(path: string): Part {
  return PARTS.find(([, pattern]) => pattern.test(path))?.[0] ?? 'file';
}

/** The files that show an operation to be under way, and its name. */
export const OPERATIONS: Record<string, string> = {
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  BISECT_LOG: 'bisect',
};

export function isOperationRef(name: string): boolean {
  return /^refs\/(?:bisect|rewritten)\//.test(name) || partOf(name) === 'operation';
}
