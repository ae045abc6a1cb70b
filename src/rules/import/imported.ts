import type { Decision } from '../../policy/types.ts';
import type { RuleDraft } from '../format.ts';

/** One entry of another tool's file: its rule here, or why it has none. */
export type Imported = { source: string; decision?: Decision } & ({ draft: RuleDraft } | { left: string });

const WRITING_MODES = ['build', 'agent'];

/** An allow in those tools says nothing about being read-only, and their question must not replace a refusal. */
export function carry(source: string, decision: Decision, rule: Omit<RuleDraft, 'effect'>): Imported {
  const limit = { allow: { modes: WRITING_MODES }, prompt: { onlyTightens: true }, deny: {} }[decision];
  // A rule for every command is not meant for the agent's own start.
  const roles = rule.commands?.some(([program]) => program === '*') ? { roles: ['command' as const] } : {};
  return { source, decision, draft: { ...rule, ...roles, ...limit, effect: decision } };
}
