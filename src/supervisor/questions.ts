// The standard prompt: once, for this run, always, or no.

import type { PromptAnswer, PromptQuestion } from '../broker/protocol.ts';
import { allowanceFor } from '../policy/allowances.ts';
import type { Allowance } from '../policy/types.ts';
import { subjectOf } from '../runtime/describe.ts';
import { messageOf } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import type { Choice } from '../runtime/ui.ts';
import { commandText, shorten } from '../text/plain.ts';

type Answer = 'once' | 'run' | 'always' | 'no';

/** The user must see all that they say yes to. */
const MAX_SHOWN = 100_000;

const CHOICES: Choice<Answer>[] = [
  { id: 'no', key: 'n', label: 'No' },
  { id: 'once', key: 'y', label: 'Yes, once' },
  { id: 'run', key: 'r', label: 'Yes, for this run' },
  { id: 'always', key: 'a', label: 'Yes, always in this workspace' },
];

function choicesFor(run: Run, { request, verdict }: PromptQuestion): Choice<Answer>[] {
  // An allowance lifts only the policy's own word, and never the machine's.
  const canLast = !verdict.final && run.policy.judge(request).decision !== 'allow';
  const offered = {
    no: true,
    once: !canLast || request.kind !== 'mcp',
    run: canLast,
    always: canLast && request.kind !== 'signal',
  };
  return CHOICES.filter(({ id }) => offered[id]);
}

/** Saves a yes as a rule, and gives the file. */
export type Remember = (allowance: Allowance) => Promise<string>;

export async function askUser(
  run: Run,
  question: PromptQuestion,
  remember: Remember,
  withdrawn?: AbortSignal,
): Promise<PromptAnswer> {
  if (!run.ui.interactive) return { allow: false, reason: 'there is no terminal to ask on' };
  const { request, verdict, argv } = question;
  const { places } = run.policyInput;
  const allowance = allowanceFor(request, run.policyInput, [run.policy.mode.name]);
  const choices = choicesFor(run, question);
  const { describeAllowance } = await import('../policy/describe.ts');
  const answer = await run.ui.choose({
    title: `Allow the agent to ${request.kind === 'command' ? `run ${shorten(commandText(request.argv), MAX_SHOWN)}` : subjectOf(request, places.workspace, places.home)}?`,
    body: [
      ...(request.kind === 'command' || argv.length === 0 ? [] : [`By: ${shorten(commandText(argv), 300)}`]),
      `Why ask: ${verdict.reason} (${verdict.rule})`,
      ...(choices.length > 2 ? [`For this run or always, it covers: ${describeAllowance(allowance, places)}`] : []),
    ],
    choices,
    signal: withdrawn,
  });
  const burst = request.kind === 'write' ? allowance : undefined;
  if (answer === undefined) return { allow: false, burst, reason: 'the user did not answer' };
  if (answer === 'run' || answer === 'always') {
    await run.changePolicy(({ allowances }) => ({ allowances: [...allowances, allowance] }));
  }
  if (answer === 'always') {
    await remember(allowance).then(
      (file) => run.ui.notify(`saved in ${file}`),
      (error) => run.ui.notify(`allowed for this run, but not saved: ${messageOf(error)}`),
    );
  }
  return { allow: answer !== 'no', burst };
}
