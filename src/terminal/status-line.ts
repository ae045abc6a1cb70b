// What the status line says, fitted to the width that there is.
import type { BaseMode } from '../policy/types.ts';
import type { Binding, Bindings } from '../text/keys.ts';
import { hint, type Line, type Look, spread, widthOf } from './styled.ts';

export interface Status {
  mode: { name: string; base: BaseMode };
  flipTarget: string;
  keys: Bindings;
  blocked: number;
  latest: string | undefined;
  /** What features have set, such as a plan's progress. */
  parts: string[];
  notice: string | undefined;
  /** A question that is not on the screen yet. */
  waiting: string | undefined;
}

/** Cool colours can't write; warm ones can. */
export const MODE_LOOKS: Record<BaseMode, Look> = {
  ask: 'green-badge',
  plan: 'blue-badge',
  edit: 'magenta-badge',
  build: 'yellow-badge',
  agent: 'red-badge',
};

/** Less of the latest refusal than this tells nothing. */
const MIN_DETAIL = 12;

function short({ label }: Binding): string {
  return label.replace('Ctrl+', '^').replace('Alt+', 'M-');
}

export function statusLine(status: Status, width: number): Line {
  const { mode, keys, blocked, latest, parts, notice, waiting, flipTarget } = status;
  const badge: Line = [{ text: ` ${mode.name.toUpperCase()} `, style: MODE_LOOKS[mode.base] }, { text: ' ' }];
  if (waiting !== undefined) {
    return spread([...badge, { text: waiting, style: 'yellow' }], hint(keys.panel.label, 'answers'), width);
  }

  const flip = (key: string): Line => hint(key, `→ ${flipTarget}`);
  const both = (flipKey: string, panelKey: string): Line => [
    ...flip(flipKey),
    { text: '  ' },
    ...hint(panelKey, 'panel'),
  ];
  const hints = [
    both(keys.flip.label, keys.panel.label),
    both(short(keys.flip), short(keys.panel)),
    flip(short(keys.flip)),
  ];
  const fitting = (needed: number): Line | undefined => hints.find((line) => needed + 1 + widthOf(line) <= width);
  if (notice !== undefined) {
    const left = [...badge, { text: notice }];
    return spread(left, fitting(widthOf(left)) ?? [], width);
  }

  const facts: Line = parts.map((text) => ({ text }));
  if (blocked > 0) facts.push({ text: `${blocked} blocked`, style: 'yellow' });
  const left = [...badge, ...facts.flatMap((fact, at): Line => (at ? [{ text: ' · ', style: 'dim' }, fact] : [fact]))];
  const right = fitting(widthOf(left)) ?? [];
  if (latest !== undefined && width - widthOf(left) - widthOf(right) > MIN_DETAIL) left.push({ text: `: ${latest}` });
  return spread(left, right, width);
}

/** The same for a window's title. */
export function statusTitle({ mode, blocked, notice, waiting, keys }: Status): string {
  const message = waiting === undefined ? notice : `${waiting} (${keys.panel.label} answers)`;
  return `[${[mode.name.toUpperCase(), blocked > 0 && `${blocked} blocked`, message].filter(Boolean).join(' · ')}]`;
}
