// From the rules that match to a verdict: the strictest wins, unless the user has excepted it.
import { subjectsOf } from './allowance-rules.ts';
import type { PolicyInput, Rule } from './input.ts';
import { isStrict, type Rulebook } from './rulebook.ts';
import type { Decision, Mode, Request, Verdict } from './types.ts';

/** What each kind of request is judged with. */
export interface PolicyContext {
  input: PolicyInput;
  mode: Mode;
  rulebook: Rulebook;
}

const REASONS = {
  allow: 'a rule allows it',
  exception: 'the user allowed it',
  prompt: "a rule asks for the user's yes",
  deny: 'a rule forbids it',
  quiet: '',
};

function isFinal(rule: Rule): boolean {
  return isStrict(rule) && (rule.origin === 'machine' || rule.final === true);
}

export function verdictOf(rule: Rule): Verdict {
  const decision = isStrict(rule) ? (rule.effect as Decision) : 'allow';
  const isListed = rule.origin === 'shipped' && rule.commands && decision === 'allow';
  const reason = rule.reason ?? (isListed ? 'it is on the read-only list' : REASONS[rule.effect]);
  const verdict: Verdict = { decision, source: 'rule', rule: rule.id, reason };
  if (isFinal(rule)) verdict.final = true;
  return verdict;
}

export function modeVerdict({ name }: Mode, decision: Decision, clause: string): Verdict {
  return { decision, source: 'mode', rule: `mode:${name}`, reason: `${name} mode ${clause}` };
}

function isLifted(rule: Rule, matching: Rule[], request: Request, rulebook: Rulebook): boolean {
  if (isFinal(rule)) return false;
  const spellsOut = (lifting: Rule) =>
    subjectsOf(lifting, request, rulebook.globsOf).some((subject) => rulebook.matching(subject).includes(rule));
  if (matching.some((one) => one.effect === 'exception' && spellsOut(one))) return true;
  // A shipped question is only a default: a user who has allowed the very command has answered it.
  const isDefault = rule.origin === 'shipped' && rule.effect === 'prompt';
  return isDefault && request.kind === 'command' && rulebook.permissionsInAnySpelling(request).some(spellsOut);
}

/** The deny or prompt verdict that the rules give, if any. */
export function restrictionOf(matching: Rule[], request: Request, rulebook: Rulebook): Verdict | undefined {
  if (!matching.some(isStrict)) return undefined;
  const standing = matching.filter((rule) => isStrict(rule) && !isLifted(rule, matching, request, rulebook));
  const rank = (rule: Rule) => (rule.effect === 'deny' ? 2 : 0) + Number(isFinal(rule));
  const [strictest] = standing.sort((a, b) => rank(b) - rank(a) || (a.id < b.id ? -1 : 1));
  return strictest && verdictOf(strictest);
}

export function isPermission(rule: Rule): boolean {
  return rule.effect === 'allow' || rule.effect === 'exception';
}

export function permissionOf(matching: Rule[]): Verdict | undefined {
  const rule = matching.find(isPermission);
  return rule && verdictOf(rule);
}

/** A probe that its program shrugs off is refused without a word, and never asks. */
export function quieted(verdict: Verdict): Verdict {
  return verdict.decision === 'allow' ? verdict : { ...verdict, decision: 'deny', quiet: true };
}

export function quietedBy(matching: Rule[], verdict: Verdict): Verdict {
  return matching.some((rule) => rule.effect === 'quiet') ? quieted(verdict) : verdict;
}
