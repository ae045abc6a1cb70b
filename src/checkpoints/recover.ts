// One rewind or apply at a time, and none left half done. Whoever is at work keeps a marker in one folder.
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, Failure, ONLY_THE_USER } from '../runtime/failure.ts';
import { stateFolder } from '../runtime/folders.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { processBirth } from '../runtime/runs.ts';

const MARKERS = join(stateFolder, 'changing');
const PATIENCE = 120_000;

function listMarkers(): { name: string; runId: string; pid: string; live: boolean }[] {
  return (existsSync(MARKERS) ? readdirSync(MARKERS) : []).map((name) => {
    const [runId = '', pid = '', birth] = name.split(',');
    return { name, runId, pid, live: processBirth(Number(pid))?.replace('/', '_') === birth };
  });
}

function placeMarker(name: string): void {
  try {
    mkdirSync(MARKERS, { recursive: true, mode: 0o700 });
    writeFileSync(join(MARKERS, name), '');
  } catch (error) {
    if (process.env[INSIDE_VARIABLE]) throw new Failure(ONLY_THE_USER);
    throw new Failure(`can't write in ${MARKERS} (${codeOf(error)}). Free some space, or check its owner.`);
  }
}

/** Runs work on a run's saved changes with no other such work going on, after finishing any that was interrupted. */
export async function exclusively<Result>(runId: string, work: () => Result | Promise<Result>): Promise<Result> {
  const own = [runId, process.pid, processBirth(process.pid)?.replace('/', '_'), crypto.randomUUID()].join(',');
  const release = (name: string) => rmSync(join(MARKERS, name), { force: true });
  for (const deadline = Date.now() + PATIENCE; ; await sleep(10 + Math.random() * 40)) {
    placeMarker(own);
    try {
      const others = listMarkers().filter(({ name }) => name !== own);
      const rival = others.find(({ live }) => live);
      if (rival && Date.now() < deadline) continue;
      if (rival) throw new Failure(`process ${rival.pid} is still rewinding or applying. Try again when it is done.`);
      for (const dead of others) {
        (await import('./transaction.ts')).resume(dead.runId);
        release(dead.name);
      }
      return await work();
    } finally {
      release(own);
    }
  }
}

/** Finishes a rewind or an apply whose process died. With none, it costs one look at a folder. */
export async function recoverInterrupted(): Promise<void> {
  // Inside a run nothing can be repaired, and the next command outside does it.
  if (process.env[INSIDE_VARIABLE]) return;
  const dead = listMarkers().find(({ live }) => !live);
  if (dead) await exclusively(dead.runId, () => {});
}
