// One rewind or apply at a time in a workspace, and none left half done. Whoever is at work keeps a marker.
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, Failure, messageOf, ONLY_THE_USER } from '../runtime/failure.ts';
import { stateFolder } from '../runtime/folders.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { processBirth, readRunInfo } from '../runtime/runs.ts';
import { say } from '../runtime/say.ts';
import { plainLine } from '../text/plain.ts';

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

function release(name: string): void {
  rmSync(join(MARKERS, name), { force: true });
}

/** Runs work on a run's saved changes, alone in its workspace, after finishing any that was interrupted there. */
export async function exclusively<Result>(runId: string, work: () => Result | Promise<Result>): Promise<Result> {
  const own = [runId, process.pid, processBirth(process.pid)?.replace('/', '_'), crypto.randomUUID()].join(',');
  // Late, since every command loads this file, and that one needs the native library.
  (await import('./reserve.ts')).useReserve();
  const workspace = readRunInfo(runId)?.workspace;
  for (const deadline = Date.now() + PATIENCE; ; await sleep(10 + Math.random() * 40)) {
    placeMarker(own);
    try {
      const others = listMarkers().filter((one) => one.name !== own && readRunInfo(one.runId)?.workspace === workspace);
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
  for (const runId of new Set(listMarkers().flatMap((marker) => (marker.live ? [] : marker.runId)))) {
    // If it fails, it holds up only the next rewind or apply in that workspace.
    await exclusively(runId, () => {}).catch((error) =>
      say(`planguard: can't finish the rewind or apply of run ${plainLine(runId)}: ${plainLine(messageOf(error))}`),
    );
  }
}
