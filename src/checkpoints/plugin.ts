import type { Caller, Change, FileStatus, Objection, PluginFactory } from '../broker/plugin.ts';
import { O, typeOf } from '../linux/files.ts';
import { codeOf, messageOf } from '../runtime/failure.ts';
import { Arrivals } from './arrivals.ts';
import { isGits } from './coverage.ts';
import { unlessDamaged } from './git/bytes.ts';
import { Drops, mayHoldObjects } from './git/dropping.ts';
import { Meanings } from './git/meaning.ts';
import { gitFolderOfList } from './git/ref-names.ts';
import { noteGitChange } from './git/watch.ts';
import { createLooks } from './looks.ts';
import { type Pause, pauseWriters } from './pause.ts';
import { createSurveyor, isIdle, type Move, type Reach } from './reach.ts';
import { Recorder } from './recorder.ts';
import type { SaveRequest } from './slow-save.ts';
import { NONE } from './state.ts';
import type { CheckpointRecord } from './store.ts';

export type CheckpointRequest = Pick<CheckpointRecord, 'cause' | 'name'>;

const LOOK_AFTER_PAUSE_MS = 50;
/** The user's editors need watches too, so a burst waits for no look beyond so many. */
const MAX_WATCHES = 1024;
/** These change no content. */
const ALTERS = new Set(['times', 'chmod', 'chown', 'xattr']);

export const checkpointsPlugin: PluginFactory<'checkpoints'> = (host, config) => {
  if (!config) return undefined;
  const meanings = new Meanings(config.store.root, () => host.tell('checkpoints.gitChanged', Date.now()));
  let hasWarned = false;
  const recorder = new Recorder(config.store, meanings, () => {
    if (!hasWarned) host.tell('checkpoints.unwatched');
    hasWarned = true;
  });
  const { watches, outsiders } = recorder;
  const drops = new Drops(config.store.root, meanings);
  /** The path of each thread's call that has waited for its objects to be pinned. */
  const pinned = new Map<number, string>();
  const surveyor = createSurveyor(host.policyInput);
  const arrivals = new Arrivals(config.store.root, (record) => recorder.log.write(record));
  /** The answers for calls that waited, by thread. */
  const answers = new Map<number, { path: string | undefined; refused?: string }>();
  /** What the present call moves, and the file that it is to make in the tree. */
  let moves: Move[] = [];
  let creating: string | undefined;
  let sweepAt = MAX_WATCHES;
  /** The refs that the present call changes without naming them. */
  let companions: string[] = [];
  let mode = host.policy.mode.name;
  let pause: Pause | undefined;
  const unsettled = () => [...recorder.unsettled.keys()];
  const glance = (paths: string[]) => recorder.settle(paths, 'glance');
  const looks = createLooks(recorder, glance, () => host.tell('checkpoints.changed'));

  const checkpoint = ({ cause, name }: CheckpointRequest): number => {
    recorder.checkpoint({ t: 'checkpoint', time: Date.now(), cause, name }, config.limit);
    surveyor.refresh();
    drops.refresh();
    const quiet = name === undefined || recorder.epoch === 1;
    host.log({ kind: 'checkpoint', reason: cause, detail: { name }, quiet });
    return recorder.epoch;
  };

  function saveSlowly(request: SaveRequest, { pid, tid }: Caller, path: string | undefined): Objection {
    const { epoch } = recorder;
    return host.ask('checkpoints.save', request, (result, error) => {
      answers.set(tid, { path, refused: result && 'refused' in result ? result.refused : error });
      if (!result || 'refused' in result) return;
      if ('waived' in result) recorder.waive(request.paths, pid);
      else if (epoch === recorder.epoch) for (const [one, state] of result.states) recorder.ready.set(one, state);
    });
  }

  function record({ absent, present }: Reach, pid: number): string[] {
    for (const path of absent) recorder.saveBy(path, pid, () => NONE);
    const slow = recorder.save(present, pid);
    if (slow.length === 0) for (const move of moves) recorder.noteMove(move);
    return slow;
  }

  /** The usual calls, which name one path and need no look at the tree. */
  function recordPlain(path: string, change: Change, pid: number): boolean {
    const { operation, status } = change;
    if (recorder.isUnderway(path)) return true;
    if (isIdle(change) || (status && typeOf(status) !== O.S_IFREG)) return false;
    // A move is taken back if the call waits, and the pinner may be reading its record by then.
    const mayMove = operation === 'unlink' && !mayHoldObjects(path);
    // A few small files are tidier in the pack.
    const isSweep = mayMove && looks.inBurst();
    const move = () => (mayMove ? recorder.saver.move(path) : undefined);
    try {
      return recorder.saveBy(path, pid, () =>
        status ? (recorder.saver.saveSmall(change.path, status, isSweep) ?? move()) : NONE,
      );
    } catch {
      return false;
    }
  }

  function recordFully(caller: Caller, changes: Change[], path: string | undefined): Objection | undefined {
    const change = changes[0] as Change;
    const answer = answers.get(caller.tid);
    answers.delete(caller.tid);
    if (answer?.refused && answer.path === path)
      return { decision: 'deny', source: 'plugin', rule: 'checkpoint', reason: answer.refused, final: true };
    let request: SaveRequest = { paths: changes.flatMap((one) => surveyor.relative(one.path) ?? []) };
    try {
      recorder.cancelMove();
      if (change.operation === 'times' && path !== undefined) recorder.reopen(path, caller.pid);
      const reach = surveyor.reachOf(changes);
      moves = reach.moves;
      const { from, to } = moves[0] ?? {};
      companions = from === undefined || to === undefined ? [] : meanings.companionsOf(to, from);
      reach.present = [...companions, ...reach.present];
      if (change.other !== undefined) recorder.checkAll(reach.present);
      request = { paths: [...reach.absent, ...reach.present] };
      request = { paths: record(reach, caller.pid) };
      if (recorder.unsettled.size > 0) looks.noteCall();
    } catch (error) {
      // The user has just said to go ahead without.
      if (answer?.path === path && answer && recorder.areSaved(request.paths)) return undefined;
      request.problem = codeOf(error) ?? messageOf(error);
    }
    return request.paths.length > 0 ? saveSlowly(request, caller, path) : undefined;
  }

  function save(caller: Caller, changes: Change[]): Objection | undefined {
    const change = changes[0] as Change;
    const path = surveyor.relative(change.path);
    const { operation, status } = change;
    const opens = path !== undefined && (operation === 'open' || operation === 'truncate');
    arrivals.coming.length = 0;
    creating = opens && !status ? change.path : undefined;
    moves = [];
    try {
      recorder.endCall();
      if (watches.size > sweepAt) {
        glance(unsettled());
        sweepAt = Math.max(MAX_WATCHES, watches.size * 2);
      }
      recorder.check(path, status, !ALTERS.has(operation));
      // A name outside moves the file's ctime too.
      const linked = operation === 'link' && path === undefined ? surveyor.relative(change.other as string) : undefined;
      if (linked !== undefined) recorder.reopen(linked, caller.pid);
      if (linked !== undefined) looks.noteCall();
    } catch {
      // The disk is full, as saving will find too.
    }
    if (opens && status && typeOf(status) === O.S_IFREG) recorder.willOpen(path, change.path, status, caller.pid);
    if (path !== undefined && changes.length === 1) {
      const isAlone = (change.status?.links ?? 1) === 1 || change.operation === 'unlink';
      if (isAlone && change.other === undefined && recordPlain(path, change, caller.pid)) return void looks.noteCall();
    } else {
      for (const one of changes.filter((each) => surveyor.relative(each.path) === undefined)) {
        try {
          arrivals.note(one, one.other === undefined ? undefined : surveyor.relative(one.other), caller.pid);
        } catch {
          // A rewind then moves the file into the store.
        }
      }
      if (changes.length === 1) return undefined;
    }
    return recordFully(caller, changes, path);
  }

  function pinFirst(caller: Caller, change: Change): Objection | undefined {
    const path = surveyor.relative(change.path);
    if (path === undefined || !isGits(path)) return undefined;
    if (pinned.get(caller.tid) === path) return void pinned.delete(caller.tid);
    const source = change.operation === 'rename-to' ? surveyor.relative(change.other as string) : undefined;
    const drop = unlessDamaged(() => drops.of(caller, change, path, source));
    if (!drop) return undefined;
    const asked = performance.now();
    return host.ask('checkpoints.pin', drop, () => {
      pinned.set(caller.tid, path);
      drops.done(drop, performance.now() - asked);
    });
  }

  function onOpen(fd: number, status: FileStatus | undefined, writes: boolean): void {
    const file = status ? watches.of(status) : creating !== undefined && recorder.created(creating, fd);
    if (!file || !writes) return;
    file.opens++;
    if (status) file.ownOpens++;
  }

  function noteChange(caller: Caller, change: Change, path: string | undefined): void {
    const { operation, status, other } = change;
    if (ALTERS.has(operation)) recorder.altered(change);
    else if (operation === 'rename-to') recorder.moved(moves);
    else if (path === undefined) return;
    else if (operation === 'open' || operation === 'truncate') {
      if (!status) arrivals.noteNew(path, caller.pid);
      recorder.opened(path, status, caller.pid);
    } else if (operation === 'unlink' || operation === 'rmdir') {
      const blob = recorder.removed(path);
      if (blob) host.tell('checkpoints.moved', blob);
    } else recorder.made(path, other === undefined ? undefined : surveyor.relative(other));
  }

  function afterChange(caller: Caller, changes: Change[], isTakenOver?: boolean): void {
    const change = changes[changes.length - 1] as Change;
    const { operation, other } = change;
    // What has arrived may be the only copy, so its first change saves it.
    for (const arrived of arrivals.coming) recorder.saveAgain(arrived);
    const path = surveyor.relative(change.path);
    const source = operation === 'rename-to' ? surveyor.relative(other as string) : undefined;
    if (source !== undefined && isGits(source)) recorder.log.writeLater({ t: 'removed', path: source });
    try {
      const isNews = path !== undefined && (operation === 'xattr' || !ALTERS.has(operation));
      const isInGit = isNews && isGits(path) && recorder.unsettled.has(path);
      if (isTakenOver) recorder.expectAnything([path ?? [], source ?? []].flat());
      else noteChange(caller, change, path);
      if (isInGit) noteGitChange(recorder, caller, path, operation === 'rename-to' ? [path, ...companions] : []);
      recorder.endCall();
    } catch {
      // The change is made, so a full disk must not fail it.
    }
  }

  checkpoint({ cause: 'start of the run', name: 'start' });
  return {
    beforeChange(caller, changes) {
      const change = changes[changes.length - 1] as Change;
      const objection = save(caller, changes) ?? pinFirst(caller, change);
      if (change.operation === 'open' && watches.of(change.status)) outsiders.readAhead();
      return objection;
    },
    onOpen,
    afterChange,
    bell: outsiders,
    beforeLateWrite(absolute) {
      const path = surveyor.relative(absolute);
      if (path === undefined) return;
      recorder.settle([path], 'glance');
      recorder.saveBy(path, 0, () => recorder.saver.save(path, { bytes: config.limit, files: 1 }));
      recorder.expectAnything([path]);
      looks.noteCall();
    },
    // Here and not on the main thread's event, so that no change of the new mode comes before its checkpoint.
    policyChanged() {
      const { name, base } = host.policy.mode;
      const isFlip = name !== mode && base !== 'ask' && base !== 'plan';
      mode = name;
      try {
        if (isFlip) checkpoint({ cause: `${name} mode` });
      } catch (error) {
        host.tell('checkpoints.failed', codeOf(error) ?? messageOf(error));
      }
    },
    finish() {
      try {
        recorder.settle(unsettled(), 'last');
        recorder.log.write({ t: 'end', time: Date.now() });
      } catch {
        // On a full disk the store reads like that of a killed run.
      }
    },
    services: {
      'checkpoints.take': checkpoint,
      'checkpoints.label': (words) => recorder.log.write({ t: 'label', words }),
      // What a rewind writes in place must not be taken for someone's edit.
      'checkpoints.look': () => (pause ? LOOK_AFTER_PAUSE_MS : looks.look()),
      'checkpoints.settle': () => recorder.settle(unsettled(), 'thorough'),
      'checkpoints.pause'(isOn) {
        pause?.resume();
        outsiders.isDeaf = isOn;
        pause = isOn ? pauseWriters(config.store.root, unsettled()) : undefined;
      },
      'checkpoints.rewound'(paths) {
        // A ref changes with the file that lists it.
        const lists = paths.flatMap((path) => gitFolderOfList(path) ?? []);
        for (const path of recorder.listedRefs())
          if (lists.some((git) => path.startsWith(`${git}/refs/`))) recorder.unsettle(path, 0);
        recorder.excuse(paths);
        checkpoint({ cause: 'after rewind' });
      },
    },
  };
};
