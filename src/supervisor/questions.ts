// The standard prompt: once, for this run, always (here or in all projects), or no.

import type { PromptAnswer, PromptQuestion } from '../broker/protocol.ts';
import { allowanceFor, burstFor, isAboutWorkspace, isPassing, modesFor } from '../policy/allowances.ts';
import type { Allowance, HookName } from '../policy/types.ts';
import { subjectOf } from '../runtime/describe.ts';
import { messageOf } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import type { Choice } from '../runtime/ui.ts';
import { commandText, plainLine, shorten } from '../text/plain.ts';

type Answer = 'once' | 'run' | 'always' | 'everywhere' | 'no';

/** The user must see all that they say yes to. */
const MAX_SHOWN = 100_000;

const CHOICES: Choice<Answer>[] = [
  { id: 'no', key: 'n', label: 'No' },
  { id: 'once', key: 'y', label: 'Yes, once' },
  { id: 'run', key: 'r', label: 'Yes, for this run' },
  { id: 'always', key: 'a', label: 'Yes, always in this workspace' },
  { id: 'everywhere', key: 'e', label: 'Yes, always in all projects' },
];

function choicesFor(run: Run, { request, verdict }: PromptQuestion, allowance: Allowance): Choice<Answer>[] {
  // An allowance lifts only the policy's own word, and never the machine's.
  const canLast = !verdict.final && run.policy.judge(request).decision !== 'allow';
  const { places } = run.policyInput;
  const canSave = canLast && !isPassing(allowance, run.policyInput);
  const offered = {
    no: true,
    once: !canLast || request.kind !== 'mcp',
    run: canLast,
    always: canSave,
    everywhere: canSave && !isAboutWorkspace(allowance, places),
  };
  return CHOICES.filter(({ id }) => offered[id]);
}

/** Saves a yes as a rule, and gives the file. */
export type Remember = (allowance: Allowance, everywhere: boolean) => Promise<string>;

async function keep(run: Run, answer: Answer, allowance: Allowance, remember: Remember): Promise<void> {
  const isSaved = answer === 'always' || answer === 'everywhere';
  if (answer === 'run' || isSaved) {
    await run.changePolicy(({ allowances }) => ({ allowances: [...allowances, allowance] }));
  }
  if (isSaved) {
    await remember(allowance, answer === 'everywhere').then(
      (file) => run.ui.notify(`saved in ${file}`),
      (error) => run.ui.notify(`allowed for this run, but not saved: ${messageOf(error)}`),
    );
  }
}

export async function askUser(
  run: Run,
  question: PromptQuestion,
  remember: Remember,
  withdrawn?: AbortSignal,
): Promise<PromptAnswer> {
  if (!run.ui.interactive) return { allow: false, reason: 'there is no terminal to ask on' };
  const { request, verdict, pid, argv } = question;
  const { places } = run.policyInput;
  const allowance = allowanceFor(request, run.policyInput, modesFor(request, run.policyInput));
  const choices = choicesFor(run, question, allowance);
  const [{ describeAllowance }, { askerLines, modelsLine }] = await Promise.all([
    import('../policy/describe.ts'),
    import('../audit/asker.ts'),
  ]);
  const command = request.kind === 'command' && (modelsLine(pid, request.argv) ?? commandText(request.argv));
  const modes = allowance.modes ? `in ${new Intl.ListFormat('en').format(allowance.modes)} mode` : 'in every mode';
  const lasting = choices.some(({ id }) => id === 'always') ? 'For this run or always' : 'For this run';
  const answer = await run.ui.choose({
    title: `Allow the agent to ${command ? `run ${shorten(command, MAX_SHOWN)}` : subjectOf(request, places.workspace, places.home)}?`,
    body: [
      ...askerLines(pid, command ? [] : argv, command || undefined),
      `Why ask: ${verdict.reason} (${verdict.rule})`,
      ...(choices.some(({ id }) => id === 'run')
        ? [`${lasting}, it covers: ${describeAllowance(allowance, places)}, ${modes}`]
        : []),
    ],
    choices,
    signal: withdrawn,
  });
  const burst = request.kind === 'write' ? burstFor(request, run.policyInput) : undefined;
  if (answer === undefined) return { allow: false, burst, reason: 'the user did not answer' };
  await keep(run, answer, allowance, remember);
  return { allow: answer !== 'no', burst };
}

const declinedByHooks = (): Set<string> => new Set();

/** A hook runs again and again, so each answer lasts, in every mode. It is for that hook alone. */
export async function askForHook(
  run: Run,
  { request }: PromptQuestion,
  { event, line, isOwn }: HookName,
  remember: Remember,
  withdrawn?: AbortSignal,
): Promise<PromptAnswer> {
  if (!run.ui.interactive) return { allow: false, reason: 'there is no terminal to ask on' };
  const { places } = run.policyInput;
  const wanted: Allowance = request.kind === 'network' ? { kind: 'online' } : allowanceFor(request, run.policyInput);
  const allowance = { ...wanted, hook: line };
  const [declined, key] = [run.stateOf(declinedByHooks), JSON.stringify(allowance)];
  if (declined.has(key)) return { allow: false };
  const { describeAllowance } = await import('../policy/describe.ts');
  // What a workspace's hook runs can be other code in the next run.
  const canSave = isOwn && !isPassing(allowance, run.policyInput);
  const subject = request.kind === 'network' ? 'use the network' : subjectOf(request, places.workspace, places.home);
  const answer = await run.ui.choose({
    title: `Allow ${isOwn ? 'your' : "the project's"} ${shorten(plainLine(event), 40)} hook to ${subject}?`,
    body: [
      `Hook: ${shorten(plainLine(line), MAX_SHOWN)}`,
      `It covers: ${describeAllowance(allowance, places)}, in every mode, for this hook and all that it starts`,
    ],
    choices: CHOICES.filter(({ id }) => id === 'no' || id === 'run' || (id !== 'once' && canSave)),
    signal: withdrawn,
  });
  if (answer === undefined) return { allow: false, reason: 'the user did not answer' };
  if (answer === 'no') declined.add(key);
  await keep(run, answer, allowance, remember);
  return { allow: answer !== 'no' };
}
