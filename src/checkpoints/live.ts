// Rewinds a live run from within its supervisor, for the panel and for commands in other terminals.
import { messageOf } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import { type RunInfo, readRunInfo } from '../runtime/runs.ts';
import { checkpointsFolder, describeCheckpoint, readCheckpoints } from './history.ts';
import { listCheckpoint, listRewind, type RewindReport, reportOf, summarizeRewind } from './listing.ts';
import { useReserve } from './reserve.ts';
import { rewind } from './rewind.ts';
import { planRewind, type RewindPlan, type RewindRequest } from './rewind-plan.ts';

function infoOf(run: Run): RunInfo {
  return readRunInfo(run.id) as RunInfo;
}

export function rewindLive(run: Run, request: RewindRequest): Promise<RewindReport> {
  return run.holdChanges(async () => {
    let attempt: RewindPlan | undefined;
    try {
      await run.callBroker('checkpoints.pause', true);
      useReserve();
      await run.callBroker('checkpoints.settle');
      const onPlan = (plan: RewindPlan) => (attempt = plan);
      return reportOf(await rewind(infoOf(run), request, (entry) => run.log(entry), onPlan));
    } finally {
      // Even a rewind that was undone has replaced files, and the broker must not take that for a user's edit.
      const paths =
        attempt?.checkpoint.store.folder === checkpointsFolder(run.id) ? attempt.steps.map(({ path }) => path) : [];
      const told = paths.length > 0 ? run.callBroker('checkpoints.rewound', paths) : undefined;
      await Promise.all([told, run.callBroker('checkpoints.pause', false)]);
    }
  });
}

/** The panel's dialogue: which checkpoint, then what will happen. */
export async function offerRewind(run: Run): Promise<void> {
  const { ui } = run;
  try {
    await run.callBroker('checkpoints.settle');
    const checkpoints = readCheckpoints(infoOf(run)).filter(({ paths, name }) => paths > 0 || name !== undefined);
    const latest = checkpoints.findLastIndex(({ paths }) => paths > 0);
    if (latest < 0) return ui.notify('Nothing to rewind: the run has changed no files.');
    const offered = checkpoints.slice(0, latest + 1).reverse();
    const choices = offered.map((checkpoint, index) => ({
      id: `${checkpoint.number}`,
      key: 'abcdefghijklmnop'[index],
      label: listCheckpoint(checkpoint).trim(),
    }));
    const wanted =
      choices.length > 1 ? await ui.choose({ title: 'Rewind to which checkpoint?', choices }) : choices[0]?.id;
    if (wanted === undefined) return;
    const plan = planRewind(infoOf(run), { wanted });
    if (plan.steps.length === 0) return await ui.show(summarizeRewind(plan), listRewind(plan).join('\n'));
    const answer = await ui.choose({
      title: `Rewind to ${describeCheckpoint(plan.checkpoint)}?`,
      body: listRewind(plan),
      choices: [
        { id: 'no', key: 'n', label: 'No, leave everything as it is' },
        { id: 'yes', key: 'y', label: 'Yes, rewind' },
      ],
    });
    if (answer === 'yes') ui.notify((await rewindLive(run, { wanted })).summary);
  } catch (error) {
    await ui.show('The rewind failed', messageOf(error));
  }
}
