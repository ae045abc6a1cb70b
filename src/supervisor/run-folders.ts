// The two folders of a run: its record, which stays, and its scratch space, which goes at exit.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin } from '../policy/paths.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { runsFolder, sharedTempFolders, stateFolder } from '../runtime/folders.ts';

export interface RunFolders {
  id: string;
  record: string;
  /** Holds the next two. Of these, the run can write only `temp`. */
  scratch: string;
  temp: string;
  insideSocket: string;
}

/** A socket's path has 107 bytes, and programs put theirs in TMPDIR. */
const MAX_TEMP_PARENT = 50;

function makeScratch(workspace: string): string {
  for (const parent of sharedTempFolders()) {
    if (isWithin(parent, workspace) || Buffer.byteLength(parent) > MAX_TEMP_PARENT) continue;
    try {
      return mkdtempSync(join(parent, 'planguard-'));
    } catch {
      // The next one may be writable.
    }
  }
  throw new Failure(
    'there is no writable temp folder outside the workspace. Set TMPDIR to one, or start in a project folder.',
  );
}

/** Ids sort by the time that the run started. */
export function makeRunFolders(workspace: string, isSideRun: boolean): RunFolders {
  const time = new Date().toISOString().replace(/\D/g, '');
  const id = `${time.slice(0, 8)}-${time.slice(8, 14)}-${time.slice(14)}${Math.random().toString(36).slice(2, 5).padEnd(3, '0')}`;
  const parent = isSideRun ? join(stateFolder, 'side-runs') : runsFolder;
  const record = join(parent, id);
  try {
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    mkdirSync(record, { mode: 0o700 });
  } catch (error) {
    throw new Failure(
      `can't keep the run's log in ${parent} (${codeOf(error)}). Make it writable, or set XDG_STATE_HOME.`,
    );
  }
  const scratch = makeScratch(workspace);
  const temp = join(scratch, 'tmp');
  mkdirSync(temp, { mode: 0o700 });
  return { id, record, scratch, temp, insideSocket: join(scratch, 'run.sock') };
}

/** Only once every process of the run has ended: until then a link could be swapped in. */
export function removeScratch(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // Go's module cache and the like leave folders that can't be written.
    const line = 'find "$0" -type d ! -perm -700 -exec chmod u+rwx {} \\; ; rm -rf "$0"; true';
    process
      .getBuiltinModule('node:child_process')
      .execFileSync('/bin/sh', ['-c', line, folder], { stdio: 'ignore', env: { PATH: '/usr/bin:/bin' } });
  }
}
