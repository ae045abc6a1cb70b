import { appendRecord } from '../audit/writer.ts';
import { describeCheckpoint, readCheckpoints } from '../checkpoints/history.ts';
import { listCheckpoint, listRewind, type RewindReport, reportOf } from '../checkpoints/listing.ts';
import { askRun, settleRun } from '../checkpoints/requests.ts';
import { rewind } from '../checkpoints/rewind.ts';
import { planRewind } from '../checkpoints/rewind-plan.ts';
import { callFromInside } from '../runtime/channel.ts';
import { Failure, ONLY_THE_USER } from '../runtime/failure.ts';
import { INSIDE_VARIABLE, RUN_VARIABLE } from '../runtime/names.ts';
import { isLive } from '../runtime/runs.ts';
import { say } from '../runtime/say.ts';
import { plainLine } from '../text/plain.ts';
import { confirm, printLines } from './confirm.ts';
import { pickLiveRun, pickRun } from './pick-run.ts';

/** The store is closed to the run, so its supervisor reads it. */
async function listFromInside(wanted: string | undefined): Promise<void> {
  if (wanted !== undefined && (await pickRun(wanted)).id !== process.env[RUN_VARIABLE])
    throw new Failure(
      "inside a run, only that run's checkpoints are listed. Leave out --run, or use another terminal.",
    );
  const { output, messages, status } = await callFromInside('changes.checkpoints');
  process.stdout.write(Buffer.from(output, 'base64'));
  if (messages) say(messages.trimEnd());
  process.exitCode = status;
}

export async function checkpoint(name: string | undefined, options: { list?: boolean; run?: string }): Promise<void> {
  if (options.list) {
    if (name !== undefined) throw new Failure('--list takes no name. Leave out one of the two.');
    if (process.env[INSIDE_VARIABLE]) return listFromInside(options.run);
    return printLines(readCheckpoints(await pickRun(options.run)).map(listCheckpoint));
  }
  if (name !== undefined && (/^\s*\d*\s*$|^start$/.test(name) || name.length > 200)) {
    throw new Failure(
      'a checkpoint can\'t be named by a number, "start", or over 200 characters. Choose another name.',
    );
  }
  const run = await pickLiveRun(options.run);
  const cause = 'by command';
  await askRun(run, 'checkpoints.take', { name, cause });
  // Rewinds and applies add checkpoints that the run does not count.
  const number = readCheckpoints(run).findLast((one) => one.cause === cause && one.name === name)?.number;
  printLines([name === undefined ? `Took checkpoint ${number}.` : `Took checkpoint ${number} (${plainLine(name)}).`]);
}

function conclude({ lines, summary, isDamaged }: RewindReport): void {
  printLines([...lines, summary]);
  if (isDamaged) throw new Failure('part of what was saved is damaged, so the rewind is not whole.', 1);
}

export async function rewindCommand(
  given: string | undefined,
  options: { yes?: boolean; git?: boolean; run?: string },
): Promise<void> {
  const run = await pickRun(options.run);
  let [wanted, shown] = [given, new Set<string>()];
  if (!options.yes) {
    if (process.env[INSIDE_VARIABLE]) throw new Failure(ONLY_THE_USER);
    await settleRun(run);
    const plan = planRewind(run, { wanted, git: options.git });
    [wanted, shown] = [`${plan.checkpoint.number}`, new Set(listRewind(plan))];
    if (plan.steps.length === 0) return conclude(reportOf(plan));
    printLines([`A rewind to ${describeCheckpoint(plan.checkpoint)} will:`, ...shown]);
    await confirm('Rewind?');
  }
  const request = { wanted, git: options.git };
  const report = isLive(run)
    ? await askRun(run, 'checkpoints.rewind', request)
    : reportOf(await rewind(run, request, (entry) => appendRecord(run.id, entry)));
  conclude({ ...report, lines: report.lines.filter((line) => !shown.has(line)) });
}
