import { maskSecrets } from '../audit/mask.ts';
import { messageOf } from '../runtime/failure.ts';
import type { Feature, Run } from '../runtime/run.ts';
import { shorten } from '../text/plain.ts';
import { startPinner } from './git/pinner.ts';
import { checkpointsFolder } from './history.ts';
import { saveLimit } from './limit.ts';
import type { CheckpointRequest } from './plugin.ts';
import { makeReserve } from './reserve.ts';
import type { SaveRequest, SaveResult } from './slow-save.ts';
import type { Store } from './store.ts';

/** The terminal and a hook may both report one prompt. */
const SAME_PROMPT = 1000;
const MAX_HASHING_AT_EXIT_MS = 500;
const MAX_LABEL = 48;
const UNWATCHED =
  "No inotify watches are left, so your edit of a file that the run is writing may pass for the run's. Raise the fs.inotify limits.";

function labelOf(prompt: string): string {
  return shorten(maskSecrets(prompt.slice(0, 4096)).replace(/\s+/g, ' ').trim(), MAX_LABEL);
}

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

function serveSaves(run: Run, store: Store, limit: number): void {
  let saver: Promise<(request: SaveRequest) => Promise<SaveResult>> | undefined;
  run.onBroker('checkpoints.save', async (request) => {
    saver ??= import('./slow-save.ts').then(({ createSlowSaver }) => createSlowSaver(store, run.ui, limit));
    return (await saver)(request);
  });
}

/** Hashes the files that were moved into the store, one after another. Returns what waits a little for the rest. */
function serveMoves(run: Run, store: Store): () => Promise<unknown> {
  let [queue, deadline]: [Promise<unknown>, number] = [Promise.resolve(), Number.POSITIVE_INFINITY];
  const sealOne = async (blob: string) => {
    const [{ inTurns }, { seal }] = await Promise.all([import('./slow-save.ts'), import('./moved.ts')]);
    await inTurns(seal(store, blob), () => Date.now() > deadline);
  };
  // A file with no hash is checked by its size and time.
  run.onBroker('checkpoints.moved', (blob) => {
    queue = queue.then(() => sealOne(blob)).catch(() => {});
  });
  return () => {
    deadline = Date.now() + MAX_HASHING_AT_EXIT_MS;
    return queue;
  };
}

const checkpointsState = (): { finish?: () => Promise<unknown> } => ({});

export const checkpointsFeature: Feature = {
  prepare({ id, options, policyInput, pluginConfig }) {
    if (options.side) return;
    const store = { folder: checkpointsFolder(id), root: policyInput.places.workspace };
    pluginConfig.checkpoints = { store, limit: saveLimit() };
  },

  async finish(run) {
    await run.stateOf(checkpointsState).finish?.();
    return [];
  },

  start(run) {
    if (!run.pluginConfig.checkpoints) return;
    const { store, limit } = run.pluginConfig.checkpoints;
    let [lastPrompt, hasReserve] = [0, false];
    scheduleLooks(run, () => {
      lastPrompt = 0;
      if (!hasReserve) hasReserve = makeReserve();
    });
    serveSaves(run, store, limit);
    const [sealed, pinned] = [serveMoves(run, store), startPinner(run, store)];
    run.stateOf(checkpointsState).finish = () => Promise.all([sealed(), pinned()]);
    const take = (request: CheckpointRequest) => run.callBroker('checkpoints.take', request);
    const settle = () => run.callBroker('checkpoints.settle').then(pinned);
    const warn = (problem: unknown) => run.ui.notify(`No checkpoint was taken: ${messageOf(problem)}`);

    run.events.on('userPrompt', (text) => {
      if (Date.now() - lastPrompt > SAME_PROMPT) take({ cause: 'prompt' }).catch(warn);
      lastPrompt = Date.now();
      const words = text && labelOf(text);
      if (words) run.callBroker('checkpoints.label', words).catch(() => {});
    });
    run.onBroker('checkpoints.failed', warn);
    run.onBroker('checkpoints.unwatched', () => run.ui.notify(UNWATCHED));
    run.onControl('checkpoints.take', take);
    run.onControl('checkpoints.settle', settle);
    run.onControl('checkpoints.rewind', async (request) => (await import('./live.ts')).rewindLive(run, request));
    run.ui.addPanelAction({
      key: 'c',
      label: 'Take a checkpoint',
      run: () => take({ cause: 'from the panel' }).then(() => run.ui.notify('Checkpoint taken.'), warn),
    });
    run.ui.addPanelAction({
      key: 'w',
      label: 'Rewind',
      run: async () => (await import('./live.ts')).offerRewind(run),
    });
  },
};
