import { basename } from 'node:path';
import { listProc, procFolder, readLinkAt } from '../linux/files.ts';

/** The paths that a process has open. */
export function openPaths(pid: number): Set<string | number> {
  return new Set(listProc(`${pid}/fd`)?.map((fd) => readLinkAt(procFolder, `${pid}/fd/${fd}`)));
}

export function holdsOpen(pid: number, path: string): boolean {
  return openPaths(pid).has(path);
}

export function isShell([program = '']: string[]): boolean {
  return /^-?(?:ba|da|z|k|fi|a)?sh$/.test(basename(program));
}

/** Whether a process is a shell that runs one command line and ends, as an agent's shell tool starts one. */
export function isCommandLine(argv: string[]): boolean {
  return isShell(argv) && argv.slice(1, 5).some((word) => /^-[a-z]*c[a-z]*$/.test(word));
}
