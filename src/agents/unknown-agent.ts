// An agent with no profile: its state is guessed from its name, and what else it needed shows in the exit summary.
import { allowanceFor } from '../policy/allowances.ts';
import { shortGlob } from '../policy/describe.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { isWithin } from '../policy/paths.ts';
import { AGENT_SIDE } from '../policy/roles.ts';
import type { Request } from '../policy/types.ts';
import type { RuleDraft } from '../rules/format.ts';
import { messageOf } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import { plainLine } from '../text/plain.ts';

/** The globs that each of the agent's names suggests. */
export type Guesses = Map<string, string[]>;

const MAX_NEEDS = 4;

function guessFor(guesses: Guesses, request: Request): [string, string[]] | undefined {
  return request.kind === 'write' ? [...guesses].find(([, globs]) => pathMatcher(globs)(request.path)) : undefined;
}

function stateRule(run: Run, globs: string[]): RuleDraft {
  const writes = globs.map((glob) => shortGlob(glob, run.policyInput.places));
  return { effect: 'allow', writes, roles: AGENT_SIDE };
}

async function confirm(run: Run, name: string, globs: string[]): Promise<boolean> {
  const rule = stateRule(run, globs);
  const answer = await run.ui.choose({
    title: `Let ${name} keep its own state?`,
    body: [
      'It has no profile, so these are guessed from its name. Its commands get no access to them.',
      ...(rule.writes ?? []).map((glob) => `  ${glob}`),
    ],
    choices: [
      { id: 'no', key: 'n', label: 'No' },
      { id: 'always', key: 'y', label: 'Yes, from now on' },
      { id: 'run', key: 'r', label: 'Yes, for this run' },
    ],
  });
  if (answer === undefined || answer === 'no') return false;
  await run.changePolicy(({ agent }) => ({ agent: { ...agent, state: [...agent.state, ...globs] } }));
  if (answer === 'run') return true;
  const [{ appendRules }, { formatRule }] = await Promise.all([
    import('../rules/remember.ts'),
    import('../rules/format.ts'),
  ]);
  try {
    appendRules([formatRule({ ...rule, reason: `It is where ${name} keeps its state.` })]);
  } catch (error) {
    run.ui.notify(messageOf(error));
  }
  return true;
}

/** One question covers all of a name's folders. */
export function confirmGuesses(run: Run, guesses: Guesses): void {
  const answers = new Map<string, Promise<boolean>>();
  run.interceptPrompt((request, verdict) => {
    const guess = verdict.source === 'guess' && run.ui.interactive ? guessFor(guesses, request) : undefined;
    if (guess && !answers.has(guess[0])) answers.set(guess[0], confirm(run, ...guess));
    return guess && answers.get(guess[0]);
  });
}

/** Watches for what the agent's own process is refused. The result gives the lines for the exit summary. */
export function watchNeeds(run: Run, guesses: Guesses): () => Promise<string[]> {
  const needs = new Map<string, Request>();
  run.events.on('refusal', ({ request, verdict }) => {
    if (
      !request ||
      !('role' in request) ||
      (request.role !== 'agent' && request.role !== 'launcher') ||
      needs.size >= MAX_NEEDS
    )
      return;
    if (verdict.final || (verdict.source !== 'mode' && verdict.source !== 'guess')) return;
    // With a profile, a refused write was the model's wish.
    const isOwnWrite =
      request.kind === 'write' && guesses.size > 0 && !isWithin(request.path, run.policyInput.places.workspace);
    if (!isOwnWrite && request.kind !== 'network' && request.kind !== 'socket') return;
    // Other machines have their own lines in the summary.
    if (request.kind === 'network' && !request.target?.local) return;
    needs.set(guessFor(guesses, request)?.[0] ?? JSON.stringify(allowanceFor(request, run.policyInput)), request);
  });
  return async () => {
    const open = [...needs.values()].filter((request) => run.policy.judge(request).decision !== 'allow');
    if (open.length === 0) return [];
    const [{ draftOf, formatRule }, { userRulesFile }] = await Promise.all([
      import('../rules/format.ts'),
      import('../rules/sources.ts'),
    ]);
    const drafts = open.flatMap((request): RuleDraft | [] => {
      const guess = guessFor(guesses, request);
      const draft = guess
        ? stateRule(run, guess[1])
        : draftOf(allowanceFor(request, run.policyInput), run.policyInput.places);
      return draft ? { ...draft, roles: draft.roles ?? ['launcher', 'agent'] } : [];
    });
    const lines = drafts.flatMap((draft) => formatRule(draft).trimEnd().split('\n'));
    return [
      `the agent itself was refused something. If it needs that, add this to ${plainLine(userRulesFile)}:`,
      ...lines.map((line) => `  ${line}`),
    ];
  };
}
