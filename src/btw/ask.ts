// A side question about a run. This is the only place that sends anything, and only the user's question leads here.
import { questionCommand } from '../agents/profiles.ts';
import { formatCount } from '../audit/describe.ts';
import { maskSecrets } from '../audit/mask.ts';
import { Failure } from '../runtime/failure.ts';
import type { AuditEntry } from '../runtime/records.ts';
import type { RunInfo } from '../runtime/runs.ts';
import { plainLine, plainText } from '../text/plain.ts';
import { askAgent } from './agent.ts';
import { gatherContext } from './context.ts';

const DEFAULT_MODEL = 'claude-sonnet-5-6';
const MAX_QUESTION = 20_000;

/** What a live run knows, and its log does not. */
export interface RunView {
  command: string[];
  profile?: string;
  model?: string;
  screen?: string;
}

export interface Asking {
  run: RunInfo;
  view: RunView;
  question: string;
  signal: AbortSignal;
  log(entry: AuditEntry): void;
}

async function chooseAnswerer({ run, view, signal }: Asking, question: string) {
  if (process.env.ANTHROPIC_API_KEY?.trim() || process.env.ANTHROPIC_AUTH_TOKEN?.trim()) {
    const { askModel } = await import('./model.ts');
    const name = view.model ?? DEFAULT_MODEL;
    return { name, pieces: askModel(name, await gatherContext(run, view.screen), question, signal) };
  }
  const argv = await questionCommand(view.command, view.profile);
  if (!argv)
    throw new Failure(`btw has no one to ask: ${plainLine(run.agent)} takes no questions. Set ANTHROPIC_API_KEY.`);
  const sections = await gatherContext(run, view.screen);
  return { name: run.agent, pieces: askAgent(run, { argv, profile: view.profile }, sections, question, signal) };
}

/** The answer as it arrives, safe to print. */
export async function* answerQuestion(asking: Asking): AsyncGenerator<string> {
  const question = asking.question.trim();
  if (question === '') throw new Failure('btw needs a question, such as: planguard btw "is it following the plan?"');
  if (question.length > MAX_QUESTION) {
    throw new Failure(
      `the question is too long: ${formatCount(question.length)} characters, of at most ${formatCount(MAX_QUESTION)}. The plan, diff and log are added for you.`,
    );
  }
  const { name, pieces } = await chooseAnswerer(asking, maskSecrets(question));
  // The agent can read the log, so it holds neither the question nor the answer.
  asking.log({ kind: 'btw', reason: `sent the plan, diff, log and screen to ${name}` });
  for await (const piece of pieces) yield plainText(piece);
}
