// The panel's dialogs for the diff and the apply.
import { PassThrough } from 'node:stream';
import { patchText } from '../checkpoints/patch-text.ts';
import { readProposal } from '../proposals/proposal.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import { type RunInfo, readRunInfo } from '../runtime/runs.ts';
import type { Style, StyledLine, Ui } from '../runtime/ui.ts';
import { type ApplyUser, applyProposal } from './apply.ts';
import { diffOf } from './live-diff.ts';

const STYLES: [RegExp, Style][] = [
  [/^diff --git /, 'bold'],
  [/^\+/, 'green'],
  [/^-/, 'red'],
  [/^@@/, 'cyan'],
];

function linesOf(text: string, style?: Style): StyledLine[] {
  const lines = text === '' ? [] : text.replace(/\n$/, '').split('\n');
  return lines.map((line) => [
    { text: line.replaceAll('\t', '    '), style: style ?? STYLES.find(([start]) => start.test(line))?.[1] },
  ]);
}

export async function showDiff({ id, ui }: Run): Promise<void> {
  ui.setStatus('diff', 'making the diff');
  const { output, messages } = await diffOf(id, 'panel', {}).finally(() => ui.setStatus('diff', undefined));
  const notes = linesOf(messages.replace(/^planguard: /gm, ''), 'yellow');
  const lines = [...notes, ...linesOf(Buffer.from(output, 'base64').toString())];
  if (lines.length === 0) ui.notify('The run has changed no files.');
  else await ui.show('Diff', lines);
}

async function agrees(ui: Ui, title: string, body: StyledLine[], no: string, yes: string): Promise<boolean> {
  const choices = [
    { id: 'no', key: 'n', label: no },
    { id: 'yes', key: 'y', label: yes },
  ];
  return (await ui.choose({ title, body, choices, expires: false })) === 'yes';
}

export async function offerApply({ id, ui }: Run): Promise<void> {
  const told: string[] = [];
  let verification: PassThrough | undefined;
  const user: ApplyUser = {
    showVerification(text) {
      if (!verification) {
        verification = new PassThrough({ encoding: 'utf8' }).on('error', () => {});
        void ui.show('Verification', verification);
      }
      verification.write(text);
    },
    async confirm({ lines, patches, question }) {
      verification?.end('\nClose this to go on.\n');
      told.push(...(question ? [] : lines));
      const merged = patches.flatMap((patch) => linesOf(patchText(patch, false)));
      const body = [...lines.map((text) => [{ text }]), ...merged];
      return !question || agrees(ui, question, body, 'No, leave my files as they are', 'Yes, apply');
    },
    wantsRefs: (question) => agrees(ui, question, [], 'No, only the files', 'Yes, keep the commits'),
    tell: (lines) => void told.push(...lines),
  };
  try {
    const proposal = readProposal(id);
    if (!proposal) throw new Failure('this run has no proposal waiting.');
    await applyProposal(readRunInfo(id) as RunInfo, proposal, { chosen: [], branch: true, merge: true }, user);
  } catch (error) {
    told.push(messageOf(error));
  }
  verification?.end();
  if (told.length > 0) await ui.show('Apply', told.join('\n'));
}
