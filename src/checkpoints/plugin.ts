import { resolve } from 'node:path';
import type { Caller, Change, Objection, PluginFactory } from '../broker/plugin.ts';
import { O, typeOf } from '../linux/files.ts';
import { codeOf, messageOf } from '../runtime/failure.ts';
import { Arrivals } from './arrivals.ts';
import { isGits } from './coverage.ts';
import { Meanings } from './git/meaning.ts';
import { gitFolderOfList } from './git/ref-names.ts';
import { noteGitChange } from './git/watch.ts';
import { createLooks } from './looks.ts';
import { type Pause, pauseWriters } from './pause.ts';
import { createSurveyor, isIdle, type Reach } from './reach.ts';
import { Recorder } from './recorder.ts';
import type { SaveRequest } from './slow-save.ts';
import { NONE } from './state.ts';
import type { CheckpointRecord } from './store.ts';

export type CheckpointRequest = Pick<CheckpointRecord, 'cause' | 'name'>;

const LOOK_AFTER_PAUSE_MS = 50;

export const checkpointsPlugin: PluginFactory<'checkpoints'> = (host, config) => {
  if (!config) return undefined;
  const meanings = new Meanings(config.store.root, () => host.tell('checkpoints.gitChanged', Date.now()));
  const recorder = new Recorder(config.store, meanings);
  const surveyor = createSurveyor(host.policyInput);
  const arrivals = new Arrivals(config.store.root, (record) => recorder.write(record));
  /** The answers for calls that waited, by thread. */
  const answers = new Map<number, { path: string | undefined; refused?: string }>();
  /** Whether the present call found its path with no change under way. */
  let wasSettled = false;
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

  function record({ absent, present, moves }: Reach, pid: number): string[] {
    for (const path of absent) recorder.saveBy(path, pid, () => NONE);
    const slow = recorder.save(present, pid);
    if (slow.length === 0) for (const [from, to] of moves) recorder.noteMove(from, to);
    return slow;
  }

  /** The usual calls, which name one path and need no look at the tree. */
  function recordPlain(path: string, change: Change, pid: number): boolean {
    const { operation, status } = change;
    if (operation === 'unlink') recorder.checkCloses(path);
    if (recorder.isUnderway(path)) return true;
    if (isIdle(change) || (status && typeOf(status) !== O.S_IFREG)) return false;
    // A few small files are tidier in the pack.
    const isSweep = operation === 'unlink' && looks.inBurst();
    const move = () => (operation === 'unlink' ? recorder.saver.move(path) : undefined);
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
      companions = reach.moves.slice(0, 1).flatMap(([from, to]) => meanings.companionsOf(to, from));
      reach.present = [...companions, ...reach.present];
      if (change.other !== undefined) for (const one of reach.present) recorder.checkCloses(one);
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

  function beforeChange(caller: Caller, changes: Change[]): Objection | undefined {
    const change = changes[0] as Change;
    const path = surveyor.relative(change.path);
    recorder.cancelMove();
    arrivals.coming.length = 0;
    wasSettled = change.operation === 'open' && path !== undefined && !recorder.unsettled.has(path);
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

  function afterChange(caller: Caller, changes: Change[]): void {
    const { operation, status, path: absolute, other } = changes[changes.length - 1] as Change;
    // What has arrived may be the only copy, so its first change saves it.
    for (const arrived of arrivals.coming) recorder.saveAgain(arrived);
    if (operation === 'times' || operation === 'chmod' || operation === 'chown') return;
    if (operation === 'open' && status) recorder.closes.opened(status);
    const path = surveyor.relative(absolute);
    const source = operation === 'rename-to' ? surveyor.relative(other as string) : undefined;
    if (source !== undefined && isGits(source)) recorder.writeLater({ t: 'removed', path: source });
    if (path === undefined || !recorder.unsettled.has(path)) return;
    try {
      if (operation === 'open') {
        if (!status) arrivals.noteNew(path, caller.pid);
        if (wasSettled) recorder.closes.watch(path, absolute, status ? 'old' : 'new', 1);
      } else if (operation === 'unlink' || operation === 'rmdir') {
        const blob = recorder.settleAbsence(path);
        if (blob) host.tell('checkpoints.moved', blob);
        // An edit by write-then-rename is over now, and the caller has not yet been told.
      } else if (operation === 'rename-to' && !isGits(path) && !looks.inBurst()) glance([path]);
      if (isGits(path)) noteGitChange(recorder, caller, path, operation === 'rename-to' ? [path, ...companions] : []);
    } catch {
      // The change is made, so a full disk must not fail it.
    }
  }

  checkpoint({ cause: 'start of the run', name: 'start' });
  return {
    beforeChange,
    afterChange,
    beforeLateWrite(absolute) {
      const path = surveyor.relative(absolute);
      if (path === undefined) return;
      recorder.closes.forget(path, absolute);
      recorder.saveBy(path, 0, () => recorder.saver.save(path, { bytes: config.limit, files: 1 }));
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
        recorder.write({ t: 'end', time: Date.now() });
      } catch {
        // On a full disk the store reads like that of a killed run.
      }
    },
    services: {
      'checkpoints.take': checkpoint,
      'checkpoints.label': (words) => recorder.write({ t: 'label', words }),
      // What a rewind writes in place must not be taken for someone's edit.
      'checkpoints.look': () => (pause ? LOOK_AFTER_PAUSE_MS : looks.look()),
      'checkpoints.settle': () => recorder.settle(unsettled(), 'thorough'),
      'checkpoints.pause'(isOn) {
        pause?.resume();
        pause = isOn ? pauseWriters(config.store.root, unsettled()) : undefined;
      },
      'checkpoints.rewound'(paths) {
        // A ref changes with the file that lists it.
        const lists = paths.flatMap((path) => gitFolderOfList(path) ?? []);
        for (const path of recorder.listedRefs())
          if (lists.some((git) => path.startsWith(`${git}/refs/`))) recorder.unsettle(path, 0);
        for (const path of paths) {
          recorder.closes.forget(path, resolve(config.store.root, path));
          recorder.unsettle(path, 0);
        }
        checkpoint({ cause: 'after rewind' });
      },
    },
  };
};
