// Whether one mode allows nothing that the present one does not, under the rules and answers in force.
// The built-in modes nest, so only what names a mode can break that. In doubt the answer is no.
import type { PolicyInput, Rule } from './input.ts';
import { describeMode } from './modes.ts';
import { createPolicy } from './policy.ts';
import { fixedPartOf } from './rule-paths.ts';
import { isStrict, openRulebook, rulesInForce } from './rulebook.ts';
import type { BaseMode } from './types.ts';
import { isPermission } from './verdicts.ts';

/** The modes that each one lies within. `plan` writes plans, which `edit` does not. */
const LOOSER: Record<BaseMode, BaseMode[]> = {
  ask: ['plan', 'edit', 'build', 'agent'],
  plan: ['build', 'agent'],
  edit: [],
  build: ['agent'],
  agent: [],
};

/** Keys that give nothing: they say where a rule comes from, or narrow what it matches. */
const NARROWING = new Set<string>([
  ...['id', 'origin', 'effect', 'reason', 'modes', 'roles', 'workspace'],
  ...['except', 'maxOperands', 'exact', 'operations', 'grammar', 'helpers'],
]);

/** Whether the present mode allows all that a permission does, without it. */
function isNeedless(permission: Rule, input: PolicyInput, inForce: Rule[]): boolean {
  const policy = createPolicy(input);
  const allowsAllOf = (glob: string): boolean =>
    policy.allowsAllBelow({
      kind: 'write',
      role: 'command',
      path: fixedPartOf(glob),
      operation: 'rename-from',
      exists: true,
      isFolder: true,
    });
  const isLiftable = (rule: Rule, key: keyof Rule): boolean => isStrict(rule) && rule[key] !== undefined;
  function givesNothing(key: keyof Rule): boolean {
    if (permission.effect === 'exception' && inForce.some((rule) => isLiftable(rule, key))) return false;
    if (key === 'writes') return openRulebook(input).globsOf(permission.writes).every(allowsAllOf);
    if (key === 'network') return !input.agent.replacedSandbox?.network;
    return key === 'commands' || key === 'tools';
  }
  const keys = Object.keys(permission) as (keyof Rule)[];
  return (
    !policy.mode.restricted &&
    keys.every((key) => permission[key] === undefined || NARROWING.has(key) || givesNothing(key))
  );
}

export function onlyTightens(input: PolicyInput, mode: string): boolean {
  const [from, to] = [describeMode(input.rules, input.mode), describeMode(input.rules, mode)];
  if (!LOOSER[to.base].includes(from.base)) return false;
  // A yes to a signal is the one answer that is no rule.
  if (input.allowances.some(({ kind, modes }) => kind === 'signal' && modes?.includes(mode))) return false;
  const [before, after] = [rulesInForce(input), rulesInForce({ ...input, mode })];
  const onlyIn = (these: Rule[], others: Rule[]): Rule[] => {
    const shared = new Set(others.map((rule) => JSON.stringify(rule)));
    return these.filter((rule) => rule.origin !== 'shipped' && !shared.has(JSON.stringify(rule)));
  };
  return (
    !onlyIn(before, after).some(isStrict) &&
    onlyIn(after, before).every((rule) => !isPermission(rule) || isNeedless(rule, input, before))
  );
}
