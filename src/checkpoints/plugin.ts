import type { Caller, Change, Objection, PluginFactory } from '../broker/plugin.ts';
import { codeOf, messageOf } from '../runtime/failure.ts';
import { createLooks } from './looks.ts';
import { createSurveyor, type Reach } from './reach.ts';
import { Recorder } from './recorder.ts';
import type { SaveRequest } from './slow-save.ts';
import type { State } from './state.ts';
import type { CheckpointRecord } from './store.ts';

export type CheckpointRequest = Pick<CheckpointRecord, 'cause' | 'name'>;

export const checkpointsPlugin: PluginFactory<'checkpoints'> = (host, store) => {
  if (!store) return undefined;
  const recorder = new Recorder(store);
  const surveyor = createSurveyor(host.policyInput, (folder) => recorder.noteRebuilt(folder));
  /** The answers for calls that waited, by thread. */
  const answers = new Map<number, { path: string | undefined; refused?: string }>();
  /** Whether the present call found its path with no change under way. */
  let wasSettled = false;
  let mode = host.policy.mode.name;
  const looks = createLooks(recorder, settle, () => host.tell('checkpoints.changed'));

  function settle(paths: string[] = [...recorder.unsettled.keys()]): void {
    recorder.settle(paths, (path, state) => {
      if (state.shared) surveyor.aliases.add(state.inode as string, path);
    });
  }

  function saveSlowly(request: SaveRequest, pid: number, then: (refused?: string) => void): Objection {
    const { epoch } = recorder;
    return host.ask('checkpoints.save', request, (result, error) => {
      if (!result || 'refused' in result) return then(result?.refused ?? error);
      if ('waived' in result) recorder.waive(request.paths, pid);
      else if (epoch === recorder.epoch) for (const [path, state] of result.states) recorder.ready.set(path, state);
      then();
    });
  }

  /** A file that is open for writing changes with no further call, so it is saved with the checkpoint. */
  function saveOpenFiles(): void {
    const open = [...recorder.unsettled];
    const save = () => open.flatMap(([path, pid]) => recorder.save([path], pid));
    const paths = save();
    if (paths.length === 0) return;
    saveSlowly({ paths, unstoppable: true }, 0, () => {
      try {
        save();
      } catch {
        recorder.waive(paths, 0);
      }
      looks.noteCall();
    });
  }

  function checkpoint({ cause, name }: CheckpointRequest): number {
    if (recorder.unsettled.size > 0) settle();
    recorder.checkpoint({ t: 'checkpoint', time: Date.now(), cause, name });
    surveyor.refresh();
    host.log({
      kind: 'checkpoint',
      reason: cause,
      detail: { name },
      quiet: name === undefined || recorder.epoch === 1,
    });
    saveOpenFiles();
    return recorder.epoch;
  }

  function record({ absent, present, moves }: Reach, pid: number): string[] {
    for (const path of absent) recorder.saveAbsence(path, pid);
    const slow = recorder.save(present, pid);
    if (slow.length === 0) for (const [from, to] of moves) recorder.noteMove(from, to);
    return slow;
  }

  /** The usual calls, which name one path and need no look at the tree. */
  function recordPlain(path: string, { operation, status }: Change, pid: number): boolean {
    if (recorder.isUnderway(path)) return true;
    if (status || operation !== 'open' || !surveyor.isPlainFile(path)) return false;
    try {
      recorder.saveAbsence(path, pid);
      return true;
    } catch {
      return false;
    }
  }

  function beforeChange(caller: Caller, changes: Change[]): Objection | undefined {
    const change = changes[0] as Change;
    const path = surveyor.relative(change.path);
    wasSettled = change.operation === 'open' && path !== undefined && !recorder.unsettled.has(path);
    if (changes.length === 1) {
      if (path === undefined) return undefined;
      const isPlain = change.other === undefined && (change.status?.links ?? 1) === 1;
      if (isPlain && recordPlain(path, change, caller.pid)) return void looks.noteCall();
    }
    return recordFully(caller, changes, path);
  }

  function recordFully(caller: Caller, changes: Change[], path: string | undefined): Objection | undefined {
    const change = changes[0] as Change;
    const answer = answers.get(caller.tid);
    answers.delete(caller.tid);
    if (answer?.refused && answer.path === path)
      return { decision: 'deny', source: 'plugin', rule: 'checkpoint', reason: answer.refused, final: true };
    let request: SaveRequest = { paths: changes.flatMap((one) => surveyor.relative(one.path) ?? []) };
    try {
      if (change.operation === 'times' && path !== undefined) recorder.reopen(path, caller.pid);
      const reach = surveyor.reachOf(caller, changes);
      request = { paths: [...reach.absent, ...reach.present] };
      request = { paths: record(reach, caller.pid) };
      if (recorder.unsettled.size > 0) looks.noteCall();
    } catch (error) {
      // The user has just said to go ahead without.
      if (answer?.path === path && answer && recorder.areSaved(request.paths)) return undefined;
      request.problem = codeOf(error) ?? messageOf(error);
    }
    if (request.paths.length === 0) return undefined;
    const { tid } = caller;
    return saveSlowly(request, caller.pid, (refused) => answers.set(tid, { path, refused }));
  }

  function afterChange(_: Caller, changes: Change[]): void {
    const { operation, status, path: absolute } = changes[changes.length - 1] as Change;
    if (operation === 'times' || operation === 'chmod' || operation === 'chown') return;
    const path = surveyor.relative(absolute);
    try {
      if (operation === 'rename-to' || operation === 'link') recorder.stopCounting(recorder.closes.watched());
      if (path === undefined || !recorder.unsettled.has(path)) return;
      if (operation === 'open') recorder.closes.opened(path, absolute, wasSettled && (status?.links ?? 1) === 1);
      else if (operation === 'unlink') recorder.settleAbsence(path);
      // An edit by write-then-rename is over now, and the caller has not yet been told.
      else if (operation === 'rename-to' && !looks.inBurst()) settle([path]);
    } catch {
      // The change is made, so a full disk must not fail it.
    }
  }

  checkpoint({ cause: 'start of the run', name: 'start' });
  return {
    beforeChange,
    afterChange,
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
        looks.finish();
        recorder.end();
      } catch {
        // On a full disk the store reads like that of a killed run.
      }
    },
    services: {
      'checkpoints.take': checkpoint,
      'checkpoints.look': looks.look,
      'checkpoints.settle': () => settle(),
      'checkpoints.rewound'(states: [string, State][]) {
        for (const [path, state] of states) recorder.adopt(path, state);
        checkpoint({ cause: 'after rewind' });
      },
    },
  };
};
