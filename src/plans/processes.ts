import { listProc, procFolder, readLinkAt } from '../linux/files.ts';

/** The paths that a process has open. */
export function openPaths(pid: number): Set<string | number> {
  return new Set(listProc(`${pid}/fd`)?.map((fd) => readLinkAt(procFolder, `${pid}/fd/${fd}`)));
}

export function holdsOpen(pid: number, path: string): boolean {
  return openPaths(pid).has(path);
}
