// Asks a second, headless copy of the wrapped agent, in ask mode and on the user's own login.
import { PassThrough } from 'node:stream';
import { maskSecrets } from '../audit/mask.ts';
import { Failure } from '../runtime/failure.ts';
import { runGuarded } from '../runtime/guarded.ts';
import type { RunInfo } from '../runtime/runs.ts';
import { plainLine, plainText } from '../text/plain.ts';
import type { Section } from './context.ts';
import { INSTRUCTIONS, questionText, sectionText } from './prompt.ts';

const ERROR_CHARACTERS = 600;

export async function* askAgent(
  run: RunInfo,
  { argv, profile }: { argv: string[]; profile?: string },
  sections: Section[],
  question: string,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const answer = new PassThrough({ encoding: 'utf8' });
  let errors = '';
  const ended = runGuarded(argv, {
    workspace: run.workspace,
    mode: 'ask',
    flags: profile === undefined ? [] : ['--profile', profile],
    input: [INSTRUCTIONS, ...sections.map(sectionText), questionText(question)].join('\n\n'),
    signal,
    onOutput(chunk, stream) {
      if (stream === 'stdout') answer.write(chunk);
      else errors = (errors + chunk).slice(-100 * ERROR_CHARACTERS);
    },
  })
    .then(
      ({ status }) => status,
      () => 125,
    )
    .finally(() => answer.end());
  yield* answer;
  const status = await ended;
  if (status === 0 || signal.aborted) return;
  const said = plainText(maskSecrets(errors)).trim().slice(-ERROR_CHARACTERS);
  throw new Failure(
    `${plainLine(run.agent)} could not answer (exit status ${status}). Log in to it, or set ANTHROPIC_API_KEY.${said && `\n${said}`}`,
  );
}
