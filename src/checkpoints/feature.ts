import { messageOf } from '../runtime/failure.ts';
import type { Feature, Run } from '../runtime/run.ts';
import { checkpointsFolder } from './history.ts';
import { saveLimit } from './limit.ts';
import type { CheckpointRequest } from './plugin.ts';
import type { SaveRequest, SaveResult } from './slow-save.ts';
import type { Store } from './store.ts';

/** The terminal and a hook may both report one prompt. */
const SAME_PROMPT = 1000;

/** Has the broker look at what the run changed, right after the change and until no file is open for writing. */
function scheduleLooks(run: Run, onChange: () => void): void {
  let timer: NodeJS.Timeout | undefined;
  const look = async () => {
    clearTimeout(timer);
    // This fails when the disk is full, and then the next change asks the user.
    const delay = await run.callBroker('checkpoints.look').catch(() => 1000);
    clearTimeout(timer);
    if (typeof delay === 'number') timer = setTimeout(look, delay).unref();
  };
  run.onBroker('checkpoints.changed', () => {
    onChange();
    void look();
  });
}

/** Returns a wait for the copies that are being made. */
function serveSaves(run: Run, store: Store): () => Promise<unknown> {
  let saver: Promise<(request: SaveRequest) => Promise<SaveResult>> | undefined;
  const copying = new Set<Promise<unknown>>();
  run.onBroker('checkpoints.save', (request) => {
    saver ??= import('./slow-save.ts').then(({ createSlowSaver }) => createSlowSaver(store, run.ui, saveLimit()));
    const result = saver.then((save) => save(request));
    if (!request.unstoppable) return result;
    copying.add(result);
    return result.finally(() => copying.delete(result));
  });
  // The extra turn lets the answers reach the broker before the caller's next request does.
  return async () => copying.size > 0 && Promise.allSettled(copying).then(() => new Promise(setImmediate));
}

export const checkpointsFeature: Feature = {
  prepare({ id, options, policyInput, pluginConfig }) {
    if (options.side) return;
    saveLimit();
    pluginConfig.checkpoints = { folder: checkpointsFolder(id), root: policyInput.places.workspace };
  },

  start(run) {
    const store = run.pluginConfig.checkpoints;
    if (!store) return;
    let lastPrompt = 0;
    scheduleLooks(run, () => (lastPrompt = 0));
    const copiesDone = serveSaves(run, store);
    const take = async (request: CheckpointRequest) => {
      const number = await run.callBroker('checkpoints.take', request);
      await copiesDone();
      return number;
    };
    const settle = async () => {
      await copiesDone();
      await run.callBroker('checkpoints.settle');
    };
    const warn = (problem: unknown) => run.ui.notify(`No checkpoint was taken: ${messageOf(problem)}`);

    run.events.on('userPrompt', () => {
      if (Date.now() - lastPrompt > SAME_PROMPT) take({ cause: 'prompt' }).catch(warn);
      lastPrompt = Date.now();
    });
    run.onBroker('checkpoints.failed', warn);
    run.onControl('checkpoints.take', take);
    run.onControl('checkpoints.settle', settle);
    run.onControl('checkpoints.rewind', async ({ wanted }) =>
      (await import('./live.ts')).rewindLive(run, settle, wanted),
    );
    run.ui.addPanelAction({
      key: 'c',
      label: 'Take a checkpoint',
      run: () => take({ cause: 'from the panel' }).then(() => run.ui.notify('Checkpoint taken.'), warn),
    });
    run.ui.addPanelAction({
      key: 'w',
      label: 'Rewind',
      run: async () => (await import('./live.ts')).offerRewind(run, settle),
    });
  },
};
