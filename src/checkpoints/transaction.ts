// Changes a tree all or nothing. Both sides of every step are saved, and the steps written to a journal, all on the
// disk before the first is taken. After a kill, the next command takes them all again.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { appendRecord } from '../audit/writer.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import type { AuditEntry } from '../runtime/records.ts';
import { readRunInfo, runFolder, saveFile } from '../runtime/runs.ts';
import { say } from '../runtime/say.ts';
import { plainLine } from '../text/plain.ts';
import { filesOf } from './content.ts';
import { Meanings } from './git/meaning.ts';
import { historySince, readCheckpoints } from './history.ts';
import { ignoreMatcher, whereOf } from './ignore.ts';
import { finishMoves, moveReplaced, saveReplaced } from './replaced.ts';
import { inspect, isUnedited, NONE } from './state.ts';
import { byPath, perform, performRest, removeTemps, type Step, type Work } from './steps.ts';
import * as log from './store.ts';
import { ancestorsOf } from './tree.ts';

interface Journal extends Work {
  v: number;
  kind: 'rewind' | 'apply';
  time: number;
  /** The length of the store's log before this transaction. */
  logSize: number;
  /** The number of the checkpoint that a rewind goes to. */
  target?: number;
}

function journalFile(runId: string): string {
  return join(runFolder(runId), 'journal');
}

function tempName(time: number): string {
  return `.planguard-${time}`;
}

function saveJournal(runId: string, journal: Journal): void {
  saveFile(journalFile(runId), JSON.stringify(journal));
  log.flush(runFolder(runId), ['journal']);
}

/** Logs the transaction as changes after a checkpoint of its own, so that it can be rewound even with no journal. */
function announce({ store, steps, kind, time, logSize, target }: Journal): void {
  fs.truncateSync(log.logOf(store), logSize);
  const states = steps.map(({ path, from }) => ({ t: 'old' as const, path, state: from }));
  log.appendRecords(store, [{ t: 'checkpoint', time, cause: `before ${kind}`, target }, ...states]);
  log.flush(store.folder, ['log.jsonl']);
}

function conclude(runId: string, { store, steps, kind }: Work & { kind?: string }, stuck: Set<string>): void {
  const unmoved = finishMoves(store, steps);
  const meanings = new Meanings(store.root);
  const records = steps.flatMap(({ path, from }): log.StoreRecord[] => {
    if (stuck.has(path) && !unmoved.has(path)) return [{ t: 'foreign', path }];
    const left = { t: 'left', path, state: meanings.added(path, inspect(store.root, path)) } as const;
    if (!unmoved.has(path)) return [left];
    // The name that came and went has moved the ctime by which a large file is known.
    const isRunsOwn = kind === 'rewind' && !from.hash && isUnedited(from, left.state);
    return [{ t: 'void', path }, ...(isRunsOwn ? [left] : [])];
  });
  log.appendRecords(store, records);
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

/** These steps change nothing. They log each ref's value, which outlasts a `git gc` that rewrites the list. */
function listedRefs(steps: Step[], meanings: Meanings): Step[] {
  const paths = new Set(steps.flatMap(({ refs = [] }) => refs));
  for (const { path } of steps) paths.delete(path);
  return [...paths].map((path) => ({ path, from: meanings.added(path, NONE), to: NONE }));
}

function prepare(runId: string, kind: Journal['kind'], store: log.Store, planned: Step[], target?: number): Journal {
  let journal: Journal | undefined;
  try {
    fs.closeSync(log.openLog(store));
    const isOutput = ignoreMatcher(whereOf(store.root));
    const meanings = new Meanings(store.root);
    const steps = planned.map(({ content, refs: _, ...step }) => {
      const from = meanings.added(step.path, saveReplaced(store, step));
      if (!isUnedited(step.from, from)) throw new Error(`${plainLine(step.path)} changed meanwhile`);
      const to = content ? log.saveContent(store, step.to, content) : step.to;
      const keepsTime =
        step.keepsTime ?? (to.kind === 'file' && !step.path.startsWith('/') && isOutput(step.path, false));
      return { ...step, from, to, keepsTime };
    });
    const saved = steps.flatMap(({ from, to }) => (from.moved ? [to] : [from, to]));
    log.flush(
      store.folder,
      saved.flatMap((state) => filesOf(store.folder, state)),
    );
    const time = Date.now();
    journal = {
      v: log.VERSION,
      kind,
      target,
      store,
      time,
      logSize: fs.statSync(log.logOf(store)).size,
      temp: tempName(time),
      steps: [...steps, ...lockedFolders(store.root, steps), ...listedRefs(planned, meanings)].sort(byPath),
    };
    saveJournal(runId, journal);
    announce(journal);
    moveReplaced(store, journal.steps);
    return journal;
  } catch (error) {
    if (journal) {
      fs.rmSync(journalFile(runId), { force: true });
      for (const { from } of journal.steps)
        if (from.moved) fs.rmSync(join(store.folder, `${from.blob}`), { force: true });
      fs.truncateSync(log.logOf(store), journal.logSize);
    }
    const cause = plainLine(messageOf(error));
    throw new Failure(`can't keep what the ${kind} would replace (${cause}). Nothing was changed; try again.`);
  }
}

/** Call it from `exclusively`. Each step's `to` is already in the store, or comes with its content. */
export function transact(runId: string, kind: Journal['kind'], store: log.Store, steps: Step[], target?: number): void {
  const journal = prepare(runId, kind, store, steps, target);
  const stuck = new Set<string>();
  try {
    perform(journal, (path, problem) => {
      throw new Error(`can't change ${plainLine(path)} (${problem})`);
    });
  } catch (error) {
    journal.undoing = true;
    removeTemps(journal);
    // On a full disk this may fail. The journal then still says "go on", and the next command does.
    saveJournal(runId, journal);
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

function readJournal(file: string): Journal | undefined {
  const text = fs.readFileSync(file, 'utf8');
  try {
    const journal: Journal = JSON.parse(text);
    const isWhole = () => journal.store.root && journal.steps.every(({ from, to }) => from.kind && to.kind);
    return journal.v > log.VERSION || isWhole() ? journal : undefined;
  } catch {
    return undefined;
  }
}

/** With no journal, the log still says which paths the transaction was about. They stay as far as it got. */
function abandon(runId: string): void {
  const run = readRunInfo(runId);
  const last = run && readCheckpoints(run).findLast(({ cause }) => /^before (?:rewind|apply)$/.test(cause));
  if (!last) {
    fs.rmSync(journalFile(runId));
    return;
  }
  const open = [...historySince(last, last.end).paths].filter(([, { left, isMixed }]) => !left && !isMixed);
  const steps = open.map(([path, { old }]) => ({ path, from: old, to: old }));
  const work = { store: last.store, temp: tempName(last.time), steps };
  removeTemps(work);
  conclude(runId, work, new Set());
}

/** Finishes the run's transaction, if one was interrupted. */
export function resume(runId: string): void {
  const file = journalFile(runId);
  if (!fs.existsSync(file)) return;
  const journal = readJournal(file);
  if (!journal) {
    abandon(runId);
    const advice = `What it replaced is kept: \`planguard rewind --run ${runId}\` undoes it.`;
    say(`planguard: a rewind or apply may be half done, and its journal is damaged. ${advice}`);
    return;
  }
  log.checkVersion(journal.v, file);
  // A kill may have cut the announcement short.
  const logged = fs.readFileSync(log.logOf(journal.store)).subarray(journal.logSize).toString();
  if (journal.v < 3 || logged.split('{"t":"old"').length <= journal.steps.length || !logged.endsWith('\n'))
    announce(journal);
  moveReplaced(journal.store, journal.steps);
  const stuck = new Set<string>();
  const problems = performRest(journal, stuck);
  conclude(runId, journal, stuck);
  const reason = `${journal.undoing ? 'undid' : 'finished'} an interrupted ${journal.kind}`;
  appendRecord(runId, auditEntryOf(journal.kind, reason, journal.steps));
  say(`planguard: ${reason} in ${plainLine(journal.store.root)}.`);
  if (problems.length > 0) say(`These were left as they are:\n${problems.join('\n')}`);
}
