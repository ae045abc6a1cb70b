// What a question is answered from: the plan, the diff, the log and the screen, each masked and bounded.
import { counted } from '../audit/describe.ts';
import { holdsSecrets, maskSecrets, maskTokens } from '../audit/mask.ts';
import { openReader } from '../audit/reader.ts';
import { isBlocked, isGitObject } from '../audit/record.ts';
import { createTable, painter, runHeading } from '../audit/table.ts';
import { gitFolderOf } from '../checkpoints/coverage.ts';
import { patchesOf } from '../checkpoints/patch.ts';
import { patchText } from '../checkpoints/patch-text.ts';
import { currentPlan } from '../plans/store.ts';
import { changesOf } from '../proposals/changes.ts';
import { messageOf } from '../runtime/failure.ts';
import { type RunInfo, runFolder } from '../runtime/runs.ts';
import { plainLine, plainText } from '../text/plain.ts';
import { maskScreen } from './screen.ts';

/** In characters. Together they stay well inside a window of 200,000 tokens. */
const LIMITS = { plan: 40_000, diff: 160_000, file: 30_000, names: 20_000, screen: 20_000 };
/** Rows of the log, by kind, so that a build's writes can't push out the refusals and the plan's events. */
const LOG_ROWS = { events: 100, blocked: 100, command: 200, write: 150 };

export interface Section {
  name: 'plan' | 'diff' | 'log' | 'screen';
  text: string;
}

/** Cuts at a line's end, so that no half of a secret escapes the mask. */
function cut(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, text.lastIndexOf('\n', limit) + 1)}[the rest is left out]`;
}

function planSection(run: RunInfo): string {
  const plan = currentPlan(run.id);
  if (!plan) return 'This run has no plan.';
  const done = plan.steps.flatMap((step, index) => (step.done ? [index + 1] : []));
  const facts = `Status: ${plan.status}\nSteps that the agent reported as done: ${done.join(', ') || 'none'}`;
  return cut(maskSecrets(`${facts}\nFiles in scope: ${plan.files.join(', ')}\n\n${plan.text}`), LIMITS.plan);
}

/** Names every changed file before any patch, so that one long patch can't hide the others. */
async function diffSection(run: RunInfo): Promise<string> {
  const { files, notes } = await changesOf(run);
  const changed = files.filter(({ path }) => gitFolderOf(path) === undefined);
  if (changed.length === 0) return ['No file has changed.', ...notes].join('\n');
  const names = changed.map(({ path }) => maskTokens(plainLine(path))).join('\n');
  let text = '';
  for (const patch of patchesOf(changed)) {
    const lines = holdsSecrets(patch.path)
      ? ['[withheld: this file holds secrets]']
      : patch.lines.slice(0, LIMITS.file);
    text += `${maskSecrets(cut(patchText({ ...patch, lines }, false), LIMITS.file)).trimEnd()}\n`;
    if (text.length > LIMITS.diff) break;
  }
  return [
    `${counted(changed.length, 'changed path')}:`,
    cut(names, LIMITS.names),
    ...notes,
    '',
    cut(text, LIMITS.diff),
  ].join('\n');
}

function logSection(run: RunInfo): string {
  const reader = openReader(runFolder(run.id));
  const kept = new Map<keyof typeof LOG_ROWS, { line: string; index: number }[]>();
  let [total, blocked] = [0, 0];
  for (const line of reader.lines()) {
    const record = reader.parse(line);
    // Earlier questions would only spoil the cache.
    if (!record || record.quiet || isGitObject(record) || record.kind === 'btw') continue;
    const { kind } = record;
    const share = isBlocked(record) ? 'blocked' : kind === 'command' || kind === 'write' ? kind : 'events';
    if (share === 'blocked') blocked += record.count ?? 1;
    const latest = kept.get(share) ?? [];
    kept.set(share, latest);
    if (latest.push({ line, index: total++ }) > LOG_ROWS[share]) latest.shift();
  }
  const row = createTable(run, painter(false));
  const rows = [...kept.values()]
    .flat()
    .sort((a, b) => a.index - b.index)
    .map(({ line }) => row(JSON.parse(line)));
  const part = rows.length < total ? ` Shown: the latest of each kind, ${rows.length} in all.` : '';
  const table = rows.join('') || runHeading(run, painter(false));
  return `${counted(total, 'record')}, ${blocked} blocked.${part}\n${table}`;
}

/** From the most to the least stable, which is the order that lets a cache serve the most. */
export async function gatherContext(run: RunInfo, screen: string | undefined): Promise<Section[]> {
  const shown = screen ? maskScreen(screen).slice(-LIMITS.screen) : 'The screen is not available.';
  const sections: Section[] = [
    { name: 'plan', text: planSection(run) },
    { name: 'diff', text: await diffSection(run).catch((error) => `The diff is not available: ${messageOf(error)}`) },
    { name: 'log', text: logSection(run) },
    { name: 'screen', text: shown },
  ];
  return sections.map(({ name, text }) => ({ name, text: plainText(text) }));
}
