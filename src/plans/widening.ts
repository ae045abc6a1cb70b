// A write outside the approved plan asks the user whether to widen it, once for each command.

import { askerLines } from '../audit/asker.ts';
import { argvOf, statOf } from '../linux/processes.ts';
import { escapeGlob } from '../policy/globs.ts';
import { folderOf, isBelow, isWithin } from '../policy/paths.ts';
import { ruledOutBy } from '../policy/scope.ts';
import type { WriteRequest } from '../policy/types.ts';
import { subjectOf } from '../runtime/describe.ts';
import { messageOf } from '../runtime/failure.ts';
import { processBirth } from '../runtime/runs.ts';
import { plainLine, shorten } from '../text/plain.ts';
import { isShell, shellLineOf } from '../trust/runtimes.ts';
import { record } from './run-plan.ts';
import { globText } from './scope.ts';
import type { Session } from './session.ts';
import { planInForce } from './store.ts';

/** How long an answer covers the retries of an agent or a shell, which outlive any one command. */
const RETRY_MS = 3000;
const BATCH_MS = 200;
const MAX_REMEMBERED = 1000;

interface Answer {
  yes: Promise<'yes' | 'folder' | false>;
  /** For a process that is not one command: the path that was asked about, and until when the answer holds. */
  path?: string;
  until: number;
}

export function widen(session: Session, globs: string[], why: string): Promise<void> {
  return session.inTurn(async (runPlan) => {
    const plan = planInForce(runPlan.state);
    const before = new Set(plan?.widened);
    const added = globs.filter((glob) => !before.has(glob));
    if (!plan || added.length === 0) return;
    plan.widened.push(...added);
    plan.except = plan.except.filter((glob) => !added.includes(glob));
    await runPlan.live?.enforce(undefined, 'widened plan');
    const files = added.map(globText);
    record(runPlan, plan, 'widened', `The user added ${shorten(files.join(', '), 200)} to the plan`, { files, why });
  });
}

/** Adds the first file at once, and those that follow in batches: a change of policy for each would slow a big command. */
function createAddition(session: Session): (glob: string) => Promise<void> {
  const pending = new Set<string>();
  let timer: NodeJS.Timeout | undefined;
  let adding: Promise<void> = Promise.resolve();
  const flush = (): void => {
    timer = pending.size > 0 ? setTimeout(flush, BATCH_MS).unref() : undefined;
    if (pending.size === 0) return;
    adding = widen(session, [...pending], 'a write asked for it').catch((error) =>
      session.run.ui.notify(messageOf(error)),
    );
    pending.clear();
  };
  session.ended.signal.addEventListener('abort', flush);
  return async (glob) => {
    // A file opened during a change of policy that leaves it out would get its command paused.
    await adding;
    pending.add(glob);
    if (timer) return;
    flush();
    await adding;
  };
}

/** The process that stands for the command: the shell line that the writer is part of, else the writer itself. */
function commandOf(pid: number, { role }: WriteRequest): number | undefined {
  if (role !== 'command') return undefined;
  const isRoot = (one: number): boolean => statOf(one)?.parent === process.pid;
  const rootOf = (one: number): number => (isRoot(one) || one <= 1 ? one : rootOf(statOf(one)?.parent ?? 1));
  // A subshell has its parent's argv, so those of the wrapped shell are no lines of their own.
  const wrapped = argvOf(rootOf(pid)).join('\0');
  for (let one = pid; one > 1 && !isRoot(one); one = statOf(one)?.parent ?? 1) {
    const argv = argvOf(one);
    const isSubshell = argv.join('\0') === argvOf(statOf(one)?.parent ?? 1).join('\0');
    if (shellLineOf(argv) !== undefined && !isSubshell && argv.join('\0') !== wrapped) return one;
  }
  return isShell(argvOf(pid)[0]) ? undefined : pid;
}

export type Widener = (request: WriteRequest, pid: number, withdrawn?: AbortSignal) => Promise<boolean>;

export function createWidener(session: Session): Widener {
  const answers = new Map<string, Answer>();
  const { ui } = session.run;
  const addition = createAddition(session);

  const isRuledOut = (request: WriteRequest): boolean =>
    ruledOutBy(session.run.policyInput.scope.plan)(request).length > 0;

  async function ask(request: WriteRequest, pid: number, isCommand: boolean, signal?: AbortSignal): Answer['yes'] {
    const { root } = session.runPlan.state;
    const folder = request.isFolder ? request.path : folderOf(request.path);
    const relative = isBelow(folder, root) && !isRuledOut(request) ? folder.slice(root.length + 1) : undefined;
    const wholeFolder = { id: 'folder', key: 'f', label: `Add all of ${shorten(plainLine(relative ?? ''), 200)}/` };
    const answer = await ui.choose({
      title: 'Widen the plan?',
      signal,
      body: [
        `The agent wants to ${subjectOf(request, root)}, which the plan ${isRuledOut(request) ? 'rules out' : 'does not list'}.`,
        ...askerLines(pid, argvOf(pid)).map((text) => [{ text, style: 'cyan' as const }]),
      ],
      choices: [
        { id: 'no', key: 'n', label: 'No' },
        {
          id: 'yes',
          key: 'y',
          label: isCommand ? 'Add it, and the rest that this command writes' : 'Add it to the plan',
        },
        ...(relative ? [wholeFolder] : []),
      ],
    });
    if (answer === 'folder' && relative) await widen(session, [`${escapeGlob(relative)}/**`], 'a write asked for it');
    return answer === 'yes' || answer === 'folder' ? answer : false;
  }

  const widener: Widener = async (request, pid, withdrawn) => {
    const { path, isFolder } = request;
    const relative = path.slice(session.runPlan.state.root.length + 1);
    // A yes to the rest of a command is no yes to what the plan rules out.
    const standsAlone = isRuledOut(request);
    const command = standsAlone ? undefined : commandOf(pid, request);
    const key = `${command ?? pid} ${processBirth(command ?? pid)} ${standsAlone}`;
    let answer = answers.get(key);
    if (!answer || Date.now() > answer.until || !isWithin(path, answer.path ?? '/')) {
      if (answers.size >= MAX_REMEMBERED) answers.clear();
      const yes = ask(request, pid, command !== undefined, withdrawn);
      answer = { yes, path: command === undefined ? path : undefined, until: Number.POSITIVE_INFINITY };
      answers.set(key, answer);
    }
    const yes = await answer.yes;
    if (command === undefined) answer.until = Date.now() + RETRY_MS;
    if (yes === 'folder') {
      // It is no yes to the rest of the command.
      if (answers.get(key) === answer) answers.delete(key);
      return session.run.policy.judge(request).decision === 'allow' || widener(request, pid, withdrawn);
    }
    if (yes && !isFolder) await addition(escapeGlob(relative));
    return yes === 'yes';
  };
  return widener;
}
