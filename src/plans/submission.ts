// Takes in a plan that the agent hands over by a tool, as text or by the name of its file.
import { resolve } from 'node:path';
import { Failure } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import { takeText } from './drafts.ts';
import { checkPlanSize, ignorePlansFolder, plansFolder, readPlanFile, writePlanFile } from './plan-file.ts';
import { tidyText } from './reader/plan.ts';
import { nameOf, record } from './run-plan.ts';
import type { Session } from './session.ts';

/** Gives a plan that came as text a file that the user can edit, if the mode lets the agent write one. */
function fileFor(run: Run, text: string): string | undefined {
  const root = run.policyInput.places.workspace;
  const path = `${plansFolder(root)}/plan-${run.id}.md`;
  const request = { kind: 'write', role: 'agent', path, operation: 'open', exists: true, isFolder: false } as const;
  if (run.policy.judge(request).decision !== 'allow') return undefined;
  try {
    writePlanFile(path, text, root);
  } catch {
    return undefined;
  }
  ignorePlansFolder(root);
  return path;
}

/** With neither text nor a name, the submission is the latest draft. */
export async function takeSubmission(session: Session, text: string, name: string): Promise<void> {
  checkPlanSize(Buffer.byteLength(text));
  const state = await session.decide('look');
  const named = name ? state.written.find(({ path }) => path === resolve(state.root, name))?.path : undefined;
  if (named) await session.inTurn((runPlan) => takeText(runPlan, readPlanFile(named) ?? text, 'agent', named));
  else if (text.trim() === '' && name) {
    throw new Failure(`this run did not write ${name} as a plan. Write it in .planguard/plans/, or pass its text.`);
  } else if (text.trim() !== '' && tidyText(text) !== (state.draft ?? state.approved)?.text) {
    const file = fileFor(session.run, text);
    if (file) await session.written(file, 0);
    await session.inTurn((runPlan) => takeText(runPlan, text, 'agent', file));
  }
  await session.inTurn((runPlan) => {
    const { draft } = runPlan.state;
    if (!draft || draft.status === 'waiting for review') return;
    draft.status = 'waiting for review';
    record(runPlan, draft, 'submitted', `The agent submitted ${nameOf(draft)} again`);
  });
}
