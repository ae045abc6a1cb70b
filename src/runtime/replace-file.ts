import { chmodSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { fsPath } from '../linux/names.ts';

export interface Replacement {
  /** Default: that of any new file. */
  mode?: number;
  /** Waits until the content is on the disk. */
  flush?: boolean;
}

/** Replaces the entry itself in one step: no reader or crash meets half of it, and no link carries it elsewhere. */
export function replaceFile(path: string, content: string | Buffer, { mode, flush }: Replacement = {}): void {
  const partial = fsPath(`${dirname(path)}/.${process.pid}-${Math.random().toString(36).slice(2)}.partial`);
  try {
    writeFileSync(partial, content, { flag: 'wx', mode: mode === undefined ? 0o666 : 0o600, flush });
    if (mode !== undefined) chmodSync(partial, mode);
    renameSync(partial, fsPath(path));
  } catch (error) {
    rmSync(partial, { force: true });
    throw error;
  }
}
