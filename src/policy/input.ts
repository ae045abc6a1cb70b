import type { AgentAccess, Allowance, Places, Scope } from './types.ts';

/** The rules of every source, checked and merged. Plain data. */
export interface RuleSet {
  modes: string[];
}

/** All that a verdict depends on, besides the request. */
export interface PolicyInput {
  mode: string;
  rules: RuleSet;
  places: Places;
  agent: AgentAccess;
  scope: Scope;
  allowances: Allowance[];
}
