// Changes a tree all or nothing. Both sides of every step are saved, and the steps written to a journal, before the
// first is taken. After a kill, the next command takes them all again.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { appendRecord } from '../audit/writer.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import type { AuditEntry } from '../runtime/records.ts';
import { runFolder, saveFile } from '../runtime/runs.ts';
import { say } from '../runtime/say.ts';
import { plainLine } from '../text/plain.ts';
import { ignoreMatcher, whereOf } from './ignore.ts';
import { inspect, isUnedited } from './state.ts';
import { byPath, perform, performRest, removeTemps, type Step, type Work } from './steps.ts';
import { capture, checkVersion, logOf, openLog, type Store, toLines, VERSION } from './store.ts';
import { ancestorsOf } from './tree.ts';

interface Journal extends Work {
  v: number;
  kind: 'rewind' | 'apply';
  time: number;
  /** The length of the store's log before this transaction. */
  logSize: number;
}

function journalFile(runId: string): string {
  return join(runFolder(runId), 'journal');
}

/** Logs the transaction as changes after a checkpoint of its own, so that it can be rewound. */
function conclude(runId: string, journal: Journal, stuck: Set<string>): void {
  const { store, steps, kind, time } = journal;
  const records = steps
    .filter(({ path }) => !stuck.has(path))
    .flatMap(({ path, from }) => [
      { t: 'old', path, state: from },
      { t: 'left', path, state: inspect(store.root, path) },
    ]);
  fs.truncateSync(logOf(store), journal.logSize);
  fs.appendFileSync(logOf(store), toLines([{ t: 'checkpoint', time, cause: `before ${kind}` }, ...records]));
  fs.rmSync(journalFile(runId));
}

/** A locked folder is opened up while a step in it is taken. As a step of its own, it is locked again after a kill. */
function lockedFolders(root: string, steps: Step[]): Step[] {
  const folders = new Set(steps.flatMap(({ path }) => ancestorsOf(path)));
  for (const { path } of steps) folders.delete(path);
  return [...folders].flatMap((path) => {
    const state = inspect(root, path);
    return state.kind === 'folder' && ~(state.mode as number) & 0o700 ? [{ path, from: state, to: state }] : [];
  });
}

function writeJournal(runId: string, kind: Journal['kind'], store: Store, planned: Step[]): Journal {
  try {
    fs.closeSync(openLog(store));
    const isOutput = ignoreMatcher(whereOf(store.root));
    const steps = planned.map((step) => {
      const from = capture(store, step.path);
      if (!isUnedited(step.from, from)) throw new Error(`${plainLine(step.path)} changed meanwhile`);
      return { ...step, from, keepsTime: step.to.kind === 'file' && isOutput(step.path, false) };
    });
    const journal: Journal = {
      v: VERSION,
      kind,
      store,
      time: Date.now(),
      logSize: fs.statSync(logOf(store)).size,
      temp: `.planguard-${randomUUID()}`,
      steps: [...steps, ...lockedFolders(store.root, steps)].sort(byPath),
    };
    saveFile(journalFile(runId), JSON.stringify(journal));
    return journal;
  } catch (error) {
    const cause = plainLine(messageOf(error));
    throw new Failure(`can't take a checkpoint before the ${kind} (${cause}). Nothing was changed; try again.`);
  }
}

/** Call it from `exclusively`. Each step's `to` is already in the store. */
export function transact(runId: string, kind: Journal['kind'], store: Store, steps: Step[]): void {
  const journal = writeJournal(runId, kind, store, steps);
  const stuck = new Set<string>();
  try {
    perform(journal, (path, problem) => {
      throw new Error(`can't change ${plainLine(path)} (${problem})`);
    });
  } catch (error) {
    journal.undoing = true;
    removeTemps(journal);
    // On a full disk this may fail. The journal then still says "go on", and the next command does.
    saveFile(journalFile(runId), JSON.stringify(journal));
    const problems = performRest(journal, stuck);
    conclude(runId, journal, stuck);
    const outcome = problems.length > 0 ? `but for:\n${problems.join('\n')}` : 'and nothing has changed.';
    throw new Failure(`${messageOf(error)}. The ${kind} was undone, ${outcome} Fix that and try again.`);
  }
  conclude(runId, journal, stuck);
}

export function auditEntryOf(kind: Journal['kind'], reason: string, steps: Step[]): AuditEntry {
  return { kind, reason, detail: { files: steps.map(({ path }) => path) } };
}

/** Finishes the run's transaction, if one was interrupted. */
export function resume(runId: string): void {
  const file = journalFile(runId);
  if (!fs.existsSync(file)) return;
  const journal: Journal = JSON.parse(fs.readFileSync(file, 'utf8'));
  checkVersion(journal.v, file);
  const stuck = new Set<string>();
  const problems = performRest(journal, stuck);
  conclude(runId, journal, stuck);
  const reason = `${journal.undoing ? 'undid' : 'finished'} an interrupted ${journal.kind}`;
  appendRecord(runId, auditEntryOf(journal.kind, reason, journal.steps));
  say(`planguard: ${reason} in ${plainLine(journal.store.root)}.`);
  if (problems.length > 0) say(`These were left as they are:\n${problems.join('\n')}`);
}
