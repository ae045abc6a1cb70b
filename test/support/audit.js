// Runs made straight in a sandbox's state folder, for tests of what reads a log.
import { chownSync } from 'node:fs';
import { join } from 'node:path';
import { openLog } from '../../src/audit/writer.ts';

export const START = Date.parse('2027-03-01T10:00:00Z');

export function runsFolderOf(box) {
  return join(box.home, '.local/state/planguard/runs');
}

/** Writes a finished run. An entry's `second` counts from START; without one, each entry comes a second later. */
export function recordRun(box, entries, { id = 'run-1', ...info } = {}) {
  const folder = join(runsFolderOf(box), id);
  box.mkdir(folder);
  const log = openLog(folder, id, (message) => {
    throw new Error(message);
  });
  let clock = 0;
  for (const { second = clock + 1, ...entry } of entries) {
    clock = second;
    log.write({ at: START + second * 1000, ...entry }, 'plan');
  }
  log.close();
  const file = join(folder, 'audit.jsonl');
  if (box.identity.uid) chownSync(file, box.identity.uid, box.identity.gid);
  const [started, ended] = [START, START + (clock + 1) * 1000].map((at) => new Date(at).toISOString());
  const run = { v: 1, id, workspace: box.workspace, agent: 'claude', started, ended, exitStatus: 0, ...info };
  box.write(join(folder, 'run.json'), JSON.stringify({ pid: 1, birth: 'none', ...run }));
  return { id, folder, file };
}
