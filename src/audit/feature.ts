import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../runtime/failure.ts';
import { protectionOf } from '../runtime/places.ts';
import type { Feature, Run, RunSetup } from '../runtime/run.ts';
import { deleteOldRuns, noteRetention, sizeCap } from './retention.ts';
import { logOf } from './writer.ts';

const CLEAN_UP_MS = 5000;
const SIZE_CHECK_MS = 3_600_000;
/** A run too short for the full clean-up looks at the oldest few at its exit, and leaves the rest to later ones. */
const AT_EXIT = { runs: 8, milliseconds: 50 };

const auditState = (): {
  stopForwarding?: Promise<() => string[]>;
  cleanUpTimer?: NodeJS.Timeout;
  sizeTimer?: NodeJS.Timeout;
} => ({});

function cleanUp(run: Run, limit?: number): Promise<void> {
  const state = run.stateOf(auditState);
  clearTimeout(state.cleanUpTimer);
  state.cleanUpTimer = undefined;
  const keepDays = run.policyInput.rules.settings.log.keep_days;
  return deleteOldRuns({ workspace: run.workspace, keepDays }, limit).catch(() => {});
}

/** Returns what to tell the user. */
async function keepToSize(run: Run): Promise<string[]> {
  const { capState, isSlight } = await import('./size-cap.ts');
  return isSlight(run.folder, sizeCap()) ? [] : capState(sizeCap()).catch(() => []);
}

/** Where a CI job collects Markdown for its summary page. */
const summaryFile = ({ options }: RunSetup): string | undefined =>
  (!options.side && process.env.GITHUB_STEP_SUMMARY) || undefined;

async function addSummary(run: Run, file: string): Promise<string[]> {
  const { stepSummary } = await import('./step-summary.ts');
  try {
    appendFileSync(file, stepSummary(run));
    return [];
  } catch (error) {
    return [`can't add the summary to ${file} (${codeOf(error)}). Check GITHUB_STEP_SUMMARY.`];
  }
}

export const auditFeature: Feature = {
  prepare(setup) {
    sizeCap();
    // The run could write its own markup there, or put a link in its place.
    const file = summaryFile(setup);
    if (file) setup.policyInput.places.protectedPaths.push(...protectionOf(file));
  },

  start(run) {
    if (run.options.side) return;
    const { keep_days, otel } = run.policyInput.rules.settings.log;
    noteRetention(run.folder, keep_days);
    const state = run.stateOf(auditState);
    if (otel) state.stopForwarding = import('./forward.ts').then(({ forwardRecords }) => forwardRecords(run));
    state.cleanUpTimer = setTimeout(cleanUp, CLEAN_UP_MS, run).unref();
    const tell = (lines: string[]) => lines.map((line) => run.ui.notify(line));
    state.sizeTimer = setInterval(() => keepToSize(run).then(tell), SIZE_CHECK_MS).unref();
  },

  async finish(run) {
    const log = logOf(run);
    if (run.options.side || !log) return [];
    const { cleanUpTimer, sizeTimer, stopForwarding } = run.stateOf(auditState);
    clearInterval(sizeTimer);
    if (cleanUpTimer) await Promise.race([cleanUp(run, AT_EXIT.runs), sleep(AT_EXIT.milliseconds)]);
    const summary =
      log.blocked > 0 ? (await import('./summary.ts')).exitSummary(log, run.id, run.policyInput.places.workspace) : [];
    summary.push(...(await keepToSize(run)));
    const file = summaryFile(run);
    return [...summary, ...(file ? await addSummary(run, file) : []), ...((await stopForwarding)?.() ?? [])];
  },
};
