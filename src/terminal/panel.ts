// The panel: choose a mode, browse the refusals and allow one, or start one of the features' actions.
import { allowanceFor, isAboutWorkspace, isPassing, modesFor } from '../policy/allowances.ts';
import { describeAllowance, shortGlob } from '../policy/describe.ts';
import { describeMode } from '../policy/modes.ts';
import { createPolicy } from '../policy/policy.ts';
import type { Allowance } from '../policy/types.ts';
import type { Run } from '../runtime/run.ts';
import type { PanelAction } from '../runtime/ui.ts';
import type { Dialog, Dialogs } from './dialogs.ts';
import type { ListedRefusal, RefusalList } from './refusals.ts';
import { dismisses, innerWidth, nameOf, sheet } from './sheet.ts';
import { MODE_LOOKS } from './status-line.ts';
import { flow, hint, type Line, spread, wrap } from './styled.ts';

export interface PanelContext {
  run: Run;
  dialogs: Dialogs;
  refusals: RefusalList;
  actions: PanelAction[];
  notice(): string | undefined;
}

/** What the user chose. It is done once the panel has closed. */
type Task = () => Promise<void>;

const LIST_ROWS = 6;
const MODE_KEYS = '123456789';
const STEPS: Record<string, number> = {
  up: -1,
  wheelup: -1,
  pageup: -LIST_ROWS,
  down: 1,
  wheeldown: 1,
  pagedown: LIST_ROWS,
};

export async function usePanel(context: PanelContext): Promise<void> {
  const task = await context.dialogs.open<Task>((finish) => panelDialog(context, finish));
  await task?.();
}

function panelDialog({ run, refusals, actions, notice }: PanelContext, finish: (task?: Task) => void): Dialog {
  // Refusals that arrive meanwhile must not move another one under the user's finger.
  let selected = refusals.list()[0];
  const offers = new Map<ListedRefusal, Allowance | undefined>();
  const available = (): PanelAction[] => actions.filter((action) => action.available?.() ?? true);

  function offer(): Allowance | undefined {
    if (selected && !offers.has(selected)) offers.set(selected, allowanceOf(run, selected));
    return selected && offers.get(selected);
  }

  function detailLines(refusal: ListedRefusal, allowance: Allowance | undefined): Line[] {
    const { reason, rule } = refusal.verdict;
    const field = (name: string, text: string): Line => [{ text: name.padEnd(7), style: 'dim' }, { text }];
    const outcome = refusal.allowed ? `done, ${refusal.allowed}` : 'not possible for this refusal';
    const allow = allowance ? describeAllowance(allowance, run.policyInput.places) : outcome;
    return [field('Why', reason), field('Rule', shortGlob(rule, run.policyInput.places)), field('Allow', allow)];
  }

  return {
    title: 'planguard',
    render(size) {
      const width = innerWidth(size);
      const allowance = offer();
      const hints = [
        ...(selected ? [hint('↑↓', 'select')] : []),
        ...(allowance ? [hint('r', 'allow for this run')] : []),
        ...(allowance && !isPassing(allowance, run.policyInput) ? [hint('a', 'always allow')] : []),
        ...available().map(({ key, label }) => hint(key, label.charAt(0).toLowerCase() + label.slice(1))),
        hint('Esc', 'close'),
      ];
      return sheet(size, 'planguard', 'cyan', hints, (room) => {
        const message = notice();
        const head = [
          ...flow(modeItems(run), width, ''),
          ...(message ? [[], ...wrap([{ text: message }], width)] : []),
          [],
        ];
        if (!selected) return [...head, [{ text: 'Nothing has been blocked.', style: 'dim' }]];
        const details = detailLines(selected, allowance).flatMap((line) => wrap(line, width, 7).slice(0, 3));
        const rows = Math.max(1, Math.min(LIST_ROWS, room - head.length - details.length - 2));
        return [...head, ...listLines(refusals.list(), selected, rows, width), [], ...details].slice(0, room);
      });
    },
    handle(input) {
      const name = nameOf(input) ?? '';
      const [refusal, allowance, list] = [selected, offer(), refusals.list()];
      const mode = name.length === 1 ? run.policyInput.rules.modes[MODE_KEYS.indexOf(name)] : undefined;
      const step = STEPS[name];
      const action = available().find(({ key }) => key === name);
      if (mode) finish(() => chooseMode(run, mode));
      else if (step)
        selected = list[Math.max(0, Math.min(list.length - 1, list.indexOf(refusal as ListedRefusal) + step))];
      else if (refusal && allowance && name === 'r') finish(() => allowForRun(run, refusal, allowance));
      else if (refusal && allowance && name === 'a' && !isPassing(allowance, run.policyInput))
        finish(() => allowAlways(run, refusal, allowance));
      else if (action) finish(() => action.run());
      else if (dismisses(name) || name === 'q') finish();
      return undefined;
    },
  };
}

/** Only the modes that the run can enter now. Each keeps its key, whichever others are shown. */
function modeItems({ policyInput: { rules, scope, mode }, options }: Run): Line[] {
  const applies = {
    ask: true,
    plan: true,
    edit: scope.only.length > 0 && !options.gated,
    build: scope.plan !== undefined,
    agent: !options.gated,
  };
  return rules.modes.slice(0, MODE_KEYS.length).flatMap((name, at): Line[] => {
    const [{ base }, key] = [describeMode(rules, name), MODE_KEYS[at] as string];
    if (name === mode) return [[{ text: ` ${key} ${name} `, style: MODE_LOOKS[base] }]];
    return applies[base] ? [[{ text: ` ${key}`, style: 'key' }, { text: ` ${name} ` }]] : [];
  });
}

function listLines(list: ListedRefusal[], selected: ListedRefusal, rows: number, width: number): Line[] {
  const at = Math.max(0, list.indexOf(selected));
  const top = Math.max(0, Math.min(at - (rows >> 1), list.length - rows));
  const lines = list.slice(top, top + rows).map((refusal) => {
    const note = refusal.allowed ? 'allowed' : refusal.count > 1 ? `×${refusal.count}` : '';
    const subject: Line = [
      { text: refusal === selected ? '› ' : '  ', style: 'key' },
      { text: refusal.subject, style: refusal === selected ? 'selected' : undefined },
    ];
    return spread(subject, [{ text: note, style: refusal.allowed ? 'green' : 'dim' }], width);
  });
  return [
    spread([{ text: 'Blocked', style: 'bold' }], [{ text: `${at + 1} of ${list.length}`, style: 'dim' }], width),
    ...lines,
  ];
}

/** The narrowest yes, for the mode that refused and those like it. Undefined where no yes would lift the refusal. */
function allowanceOf(
  { policyInput, policy }: Run,
  { request, verdict, entry, allowed }: ListedRefusal,
): Allowance | undefined {
  if (!request || verdict.final || allowed === 'always') return undefined;
  const mode = entry.mode ?? policy.mode.name;
  const allowance = allowanceFor(request, { ...policyInput, mode }, modesFor(request, { ...policyInput, mode }));
  const lifted = createPolicy({ ...policyInput, mode, allowances: [...policyInput.allowances, allowance] }).judge(
    request,
  );
  return lifted.decision === 'allow' ? allowance : undefined;
}

async function chooseMode(run: Run, mode: string): Promise<void> {
  const change = await run.setMode(mode, 'panel');
  if (!change.applied && change.reason) run.ui.notify(`still in ${run.policy.mode.name} mode: ${change.reason}`);
}

async function allow(
  run: Run,
  refusal: ListedRefusal,
  allowance: Allowance,
  how: 'for this run' | 'always',
): Promise<string> {
  const change = await run.changePolicy(({ allowances }) => ({ allowances: [...allowances, allowance] }));
  if (!change.applied) throw new Error(change.reason);
  refusal.allowed = how;
  const reason = `Allowed ${how}: ${describeAllowance(allowance, run.policyInput.places)}`;
  run.log({ kind: 'allowance', reason, detail: { event: how === 'always' ? 'always' : 'run', allowance } });
  return reason;
}

async function allowForRun(run: Run, refusal: ListedRefusal, allowance: Allowance): Promise<void> {
  run.ui.notify(await allow(run, refusal, allowance, 'for this run'));
}

async function allowAlways(run: Run, refusal: ListedRefusal, allowance: Allowance): Promise<void> {
  const answer = await run.ui.choose({
    title: 'Always allow this?',
    body: [
      describeAllowance(allowance, run.policyInput.places),
      [{ text: 'It becomes a rule in your rules file.', style: 'dim' }],
    ],
    choices: [
      { id: 'yes', key: 'y', label: 'Yes, add the rule for this workspace' },
      ...(isAboutWorkspace(allowance, run.policyInput.places)
        ? []
        : [{ id: 'everywhere', key: 'e', label: 'Yes, in all projects' }]),
      { id: 'no', key: 'n', label: 'No' },
    ],
  });
  if (answer !== 'yes' && answer !== 'everywhere') return;
  const { rememberAllowance } = await import('../rules/remember.ts');
  const file = await rememberAllowance(allowance, run.workspace, run.policyInput, answer === 'everywhere');
  await allow(run, refusal, allowance, 'always');
  run.ui.notify(`Added a rule to ${file}`);
}
