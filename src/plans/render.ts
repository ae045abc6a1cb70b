// A plan for the user to review. It goes line by line, so that nothing in the text can hide from the reader.
import { styleText } from 'node:util';
import type { Style, StyledLine } from '../runtime/ui.ts';
import { plainLine } from '../text/plain.ts';
import { widening } from './decisions.ts';
import { globText } from './scope.ts';
import { type ApprovedPlan, type Draft, type PlanState, statusOf } from './store.ts';

function line(text: string, style?: Style): StyledLine {
  return [{ text, style }];
}

function inline(text: string, style?: Style): StyledLine {
  return text.split(/(`[^`]+`|(?<![/*])\*\*[^*/`]+\*\*(?![/*]))/).map((piece, index) => {
    if (index % 2 === 0) return { text: piece, style };
    return piece.startsWith('`')
      ? { text: piece.slice(1, -1), style: 'cyan' }
      : { text: piece.slice(2, -2), style: 'bold' };
  });
}

function markdownLines(text: string): StyledLine[] {
  let fence: string | undefined;
  return text
    .trim()
    .replaceAll('\t', '    ')
    .split('\n')
    .flatMap((source): StyledLine[] => {
      const mark = /^\s*(`{3,}|~{3,})[\w-]*$/.exec(source)?.[1];
      if (mark && (fence === undefined || mark.startsWith(fence))) {
        fence = fence === undefined ? mark : undefined;
        return [];
      }
      if (fence) return [line(`  ${source}`, 'cyan')];
      const heading = /^#{1,6} +(.*)/.exec(source)?.[1];
      if (heading) return [inline(heading, 'bold')];
      return [/^[\s|:-]+$/.test(source) ? line(source, 'dim') : inline(source.replace(/^(\s*)[-+*] /, '$1• '))];
    });
}

function list(title: string, items: string[], style: Style): StyledLine[] {
  const lines = items.flatMap((item) => item.split('\n')).map((item) => line(`  ${item}`, style));
  return items.length === 0 ? [] : [line(title, 'bold'), ...lines];
}

export function progressOf({ steps }: ApprovedPlan): string {
  return `${steps.filter((step) => step.done).length}/${steps.length}`;
}

/** What an approval grants, as planguard read it. */
export function contractLines(state: PlanState, plan: Draft | ApprovedPlan): StyledLine[] {
  if (plan.problem) return [line(`It can't be approved: ${plan.problem}`, 'red')];
  const isApproved = 'widened' in plan;
  const marked = (glob: string): string => globText(glob) + (/^\*\*(?:\/\*)?$/.test(glob) ? '  (every file)' : '');
  const steps = plan.steps.map((step, index) => `[${step.done ? 'x' : ' '}] ${index + 1}. ${step.text}`);
  return [
    ...list('Build mode may change', plan.files.map(marked), 'green'),
    ...list('Added since approval', isApproved ? plan.widened.map(marked) : [], 'green'),
    ...list('But not', plan.except.map(globText), 'yellow'),
    ...list('Left out of the scope', plan.leftOut, 'yellow'),
    ...list('Wider than the plan whose verification failed', widening(state, plan).map(globText), 'red'),
    ...list('Verification runs', plan.commands, 'cyan'),
    ...(plan.commands.length === 0 ? [line('The plan has no verification commands.', 'yellow')] : []),
    ...(isApproved ? list(`Steps done: ${progressOf(plan)}`, steps, 'dim') : []),
  ];
}

export function headline(plan: Draft | ApprovedPlan): string {
  return `Plan, version ${plan.version}: ${statusOf(plan)}`;
}

export function textLines(plan: Draft | ApprovedPlan): StyledLine[] {
  return markdownLines(plan.text);
}

export const RULE: StyledLine[] = [[], line('─'.repeat(32), 'dim')];

export function printable(lines: StyledLine[], colour: boolean): string {
  const piece = ({ text, style }: StyledLine[number]): string =>
    colour && style ? styleText(style, plainLine(text)) : plainLine(text);
  return lines.map((pieces) => `${pieces.map(piece).join('')}\n`).join('');
}
