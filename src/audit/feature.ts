import { setTimeout as sleep } from 'node:timers/promises';
import type { Feature, Run } from '../runtime/run.ts';
import { deleteOldRuns, noteRetention } from './retention.ts';
import { logOf } from './writer.ts';

const CLEAN_UP_MS = 5000;
/** A run too short for the full clean-up looks at the oldest few at its exit, and leaves the rest to later ones. */
const AT_EXIT = { runs: 8, milliseconds: 50 };

const auditState = (): { stopForwarding?: Promise<() => string[]>; cleanUpTimer?: NodeJS.Timeout } => ({});

function cleanUp(run: Run, limit?: number): Promise<void> {
  const state = run.stateOf(auditState);
  clearTimeout(state.cleanUpTimer);
  state.cleanUpTimer = undefined;
  const keepDays = run.policyInput.rules.settings.log.keep_days;
  return deleteOldRuns({ workspace: run.workspace, keepDays }, limit).catch(() => {});
}

export const auditFeature: Feature = {
  start(run) {
    if (run.options.side) return;
    const { keep_days, otel } = run.policyInput.rules.settings.log;
    noteRetention(run.folder, keep_days);
    const state = run.stateOf(auditState);
    if (otel) state.stopForwarding = import('./forward.ts').then(({ forwardRecords }) => forwardRecords(run));
    state.cleanUpTimer = setTimeout(cleanUp, CLEAN_UP_MS, run).unref();
  },

  async finish(run) {
    const log = logOf(run);
    if (run.options.side || !log) return [];
    const { cleanUpTimer, stopForwarding } = run.stateOf(auditState);
    if (cleanUpTimer) await Promise.race([cleanUp(run, AT_EXIT.runs), sleep(AT_EXIT.milliseconds)]);
    const summary =
      log.blocked > 0 ? (await import('./summary.ts')).exitSummary(log, run.id, run.policyInput.places.workspace) : [];
    return [...summary, ...((await stopForwarding)?.() ?? [])];
  },
};
