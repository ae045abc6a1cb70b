import type { Run } from '../runtime/run.ts';
import type { Choice } from '../runtime/ui.ts';
import type { Answer, Question } from './protocol.ts';

/** What the user can't be expected to read is not put to them. */
const MAX_SHOWN = 100_000;

async function ask(run: Run, { path, lines, folder }: Question): Promise<Answer> {
  if (lines.join().length > MAX_SHOWN) return undefined;
  const choices: Choice<'no' | 'yes' | 'folder'>[] = [
    { id: 'no', key: 'n', label: 'No' },
    { id: 'yes', key: 'y', label: 'Yes' },
  ];
  if (folder) choices.push({ id: 'folder', key: 'r', label: `Yes, all of ${folder.slice(0, -2)} for this run` });
  const answer = await run.ui.choose({
    title: 'Allow a change to what runs later?',
    body: [path, ...lines.map((line) => `  ${line}`), '', 'This takes effect after the run too, without the guard.'],
    choices,
  });
  if (answer === 'no' || answer === undefined) return undefined;
  run.log({ kind: 'agent-code', path, reason: 'The user allowed a change to what runs later.' });
  return answer;
}

export function serveConsent(run: Run): void {
  run.onBroker('planting.consent', (question) => ask(run, question));
}
