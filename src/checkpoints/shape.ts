// Makes steps fit the tree as it is: what is restored needs its folder, and a folder can go only when empty.
import { inspect, type State } from './state.ts';
import { byPath, type Step } from './steps.ts';
import { ancestorsOf, childrenOf, walk } from './tree.ts';

export interface Fitted {
  steps: Step[];
  /** Paths whose step is impossible, because someone put another kind of entry in its way. */
  blocked: string[];
  /** Folders that would go, but hold something that stays. */
  kept: string[];
}

/** `mayCreate` says whether a missing folder may be made to hold a restored entry. */
export function fitToTree(root: string, wanted: Step[], mayCreate: (folder: string) => boolean): Fitted {
  const steps = new Map(wanted.map((step) => [step.path, step]));
  const fitted: Fitted = { steps: [], blocked: [], kept: [] };
  const seen = new Map<string, State>();
  const now = (path: string) => seen.get(path) ?? (seen.set(path, inspect(root, path)).get(path) as State);
  const keep = ({ path, to }: Step) => {
    steps.delete(path);
    (to.kind === 'none' ? fitted.kept : fitted.blocked).push(path);
  };

  const makeRoom = (folder: string): boolean => {
    const step = steps.get(folder);
    if ((step?.to ?? now(folder)).kind === 'folder') return true;
    if (step?.from.kind === 'folder') keep(step);
    else if ((step?.to ?? now(folder)).kind !== 'none' || !mayCreate(folder)) return false;
    else steps.set(folder, { path: folder, from: now(folder), to: { kind: 'folder', mode: 0o755 } });
    return true;
  };
  for (const { path, to } of wanted.toSorted(byPath)) {
    if (to.kind === 'none' || ancestorsOf(path).reverse().every(makeRoom)) continue;
    steps.delete(path);
    fitted.blocked.push(path);
  }

  for (const step of [...steps.values()].sort(byPath).reverse()) {
    if (step.from.kind !== 'folder' || step.to.kind === 'folder') continue;
    try {
      if (childrenOf(root, step.path).some((child) => steps.get(child)?.to.kind !== 'none')) keep(step);
    } catch {
      // Another user's closed folder.
      keep(step);
    }
  }
  fitted.steps = [...steps.values()].sort(byPath);
  return fitted;
}

/** Has files that were hard links of one another become so again. `standing` names such files that are in place. */
export function linkTwins(steps: Step[], standing: Map<string, string>): void {
  const files = steps.filter(({ to }) => to.kind === 'file');
  // The last name of a file is no longer shared by the time that it is saved.
  const shared = new Set(files.flatMap(({ to }) => (to.shared ? `${to.inode}/${to.mtime}` : [])));
  const linked = files.filter(({ to }) => shared.has(`${to.inode}/${to.mtime}`));
  // A file that is written over stays, so the other names must join it.
  for (const step of linked.sort((a, b) => Number(!a.inPlace) - Number(!b.inPlace))) {
    const inode = step.to.inode as string;
    if (!step.inPlace) step.twin = standing.get(inode);
    if (step.twin === undefined) standing.set(inode, step.path);
  }
}

/** Adds to `standing` the names that the run never touched, of files that are to return under another. */
export function findStanding(root: string, steps: Step[], standing: Map<string, string>): void {
  const sought = steps.filter(({ to, inPlace }) => to.born && !inPlace && !standing.has(to.inode as string));
  const born = new Map(sought.map(({ to }) => [to.inode, to.born]));
  if (born.size === 0) return;
  const changing = new Set(steps.map(({ path }) => path));
  walk(root, '', (path, { ino, birthtimeNs }) => {
    if (born.get(`${ino}`) === `${birthtimeNs}` && !changing.has(path)) standing.set(`${ino}`, path);
    return true;
  });
}
