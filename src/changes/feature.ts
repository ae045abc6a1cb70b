// The diff and the apply of a live run, in its panel. The inside of the run gets the diff and the checkpoints alone.
import { Failure } from '../runtime/failure.ts';
import type { Feature } from '../runtime/run.ts';
import type { DiffRequest, DiffResult } from './live-diff.ts';

declare module '../runtime/protocol.ts' {
  interface InsideRequests {
    'changes.diff'(request: DiffRequest): DiffResult;
    'changes.checkpoints'(): DiffResult;
  }
}

export const changesFeature: Feature = {
  start(run) {
    if (run.options.side) return;
    let turn: Promise<unknown> = Promise.resolve();
    // One at a time, as each is a process.
    const inTurn = (work: (tools: typeof import('./live-diff.ts')) => Promise<DiffResult>) => {
      const result = turn.then(async () => work(await import('./live-diff.ts')));
      turn = result.catch(() => {});
      return result;
    };
    run.onInside('changes.diff', ({ checkpoint, stat, ignored, colour, onTerminal }, closed) => {
      if (checkpoint !== undefined && (typeof checkpoint !== 'string' || !/^[^\0]{1,1000}$/.test(checkpoint)))
        throw new Failure('that is no name of a checkpoint. `planguard checkpoint --list` lists them.');
      const request = { checkpoint, stat: stat === true, ignored: ignored === true, colour: colour === true };
      return inTurn(({ diffOf }) => diffOf(run.id, onTerminal ? 'run-terminal' : 'run', request, closed));
    });
    run.onInside('changes.checkpoints', (_, closed) => inTurn(({ checkpointsOf }) => checkpointsOf(run.id, closed)));
    run.ui.addPanelAction({ key: 'd', label: 'Diff', run: async () => (await import('./panel.ts')).showDiff(run) });
    run.ui.addPanelAction({
      key: 'y',
      label: 'Apply the proposal',
      available: () => run.policyInput.places.workspace !== run.workspace && run.options.worktree === undefined,
      run: async () => (await import('./panel.ts')).offerApply(run),
    });
  },
};
