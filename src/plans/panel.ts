// The review and the verification, on the run's own terminal.
import { PassThrough } from 'node:stream';
import { agentOf } from '../agents/agent.ts';
import { messageOf } from '../runtime/failure.ts';
import type { Choice } from '../runtime/ui.ts';
import { latestPlan, widening } from './decisions.ts';
import { editInEditor } from './editor.ts';
import { contractLines, headline, RULE, textLines } from './render.ts';
import type { Session } from './session.ts';
import { type ApprovedPlan, type Draft, planInForce, statusOf } from './store.ts';
import { runVerification } from './verify.ts';

type Answer = 'approve' | 'fresh' | 'revise' | 'edit' | 'reject' | 'later';

function choicesFor({ run, runPlan }: Session, plan: Draft | ApprovedPlan): Choice<Answer>[] {
  const isInForce = plan === planInForce(runPlan.state);
  const approve = widening(runPlan.state, plan).length > 0 ? 'Widen the scope, approve' : 'Approve';
  const canRestart = agentOf(run).launchFor({ mode: 'build', prompt: 'plan' }) !== undefined;
  const choices: (Choice<Answer> | false)[] = [
    { id: 'later', key: 'l', label: isInForce ? 'Close' : 'Decide later' },
    !plan.problem && !isInForce && { id: 'approve', key: 'y', label: `${approve} and build` },
    !plan.problem && canRestart && { id: 'fresh', key: 'f', label: `${approve} and build in a fresh context` },
    run.ui.hasScreen && { id: 'revise', key: 'c', label: 'Request changes' },
    run.ui.hasScreen && { id: 'edit', key: 'e', label: 'Edit in $EDITOR' },
    { id: 'reject', key: 'n', label: isInForce ? 'Withdraw the approval' : 'Reject' },
  ];
  return choices.filter((choice) => choice !== false);
}

/** Shows the latest version once. Returns whether the review goes on. */
async function reviewOnce(session: Session): Promise<boolean> {
  const { ui, id } = session.run;
  const state = await session.decide('look');
  const plan = latestPlan(id, state);
  const { digest } = plan;
  const shown = `${digest} ${statusOf(plan)}`;
  const stale = new AbortController();
  const observer = (): void => {
    const now = latestPlan(id, state);
    if (`${now.digest} ${statusOf(now)}` !== shown) stale.abort();
  };
  session.observers.add(observer);
  const answer = await ui.choose({
    title: headline(plan),
    body: [...contractLines(state, plan), ...RULE, ...textLines(plan)],
    choices: choicesFor(session, plan),
    signal: stale.signal,
    expires: false,
  });
  session.observers.delete(observer);
  switch (answer) {
    case 'approve':
    case 'fresh':
      await session.decide('approve', { digest, fresh: answer === 'fresh', widen: true });
      return false;
    case 'revise': {
      const text = await ui.input('What should change?');
      if (text?.trim()) await session.decide('revise', { text });
      return !text?.trim();
    }
    case 'edit':
      await ui.lend(() => editInEditor(id, state, plan.text, (text) => session.decide('edit', { text, digest })));
      return true;
    case 'reject':
      await session.decide('reject');
      return false;
    default:
      return stale.signal.aborted && state.draft?.status === 'waiting for review';
  }
}

const reviews = new WeakMap<Session, Promise<void>>();

/** Opens the review, or joins the one that is open. */
export function review(session: Session): Promise<void> {
  const open = async (): Promise<void> => {
    try {
      while (await reviewOnce(session));
    } catch (error) {
      await session.run.ui.show('Plan', messageOf(error));
    } finally {
      reviews.delete(session);
    }
  };
  const current = reviews.get(session) ?? open();
  reviews.set(session, current);
  return current;
}

/** The verification goes on if the user closes its output. */
export function verifyInPanel(session: Session): Promise<void> {
  const { ui, id } = session.run;
  const output = new PassThrough({ encoding: 'utf8' }).on('error', () => {});
  const verify = async (): Promise<string> => {
    const result = await runVerification(id, session.runPlan.state, (text) => output.write(text), session.ended.signal);
    await session.decide('verified', result);
    return `Verification ${session.runPlan.state.approved?.verification}.`;
  };
  void verify()
    .catch(messageOf)
    .then((outcome) => {
      output.end(`\n${outcome}\n`);
      if (!session.ended.signal.aborted) ui.notify(outcome);
    });
  return ui.show('Verification', output);
}
