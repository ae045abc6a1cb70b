import type { Origin, Program, Rule, RuleSet, Settings } from '../policy/input.ts';

export type Given<Value> = { [Section in keyof Value]?: Partial<Value[Section]> };

/** One file's content, checked. Plain data, so the shipped files are compiled once, by the build. */
export interface RuleFile {
  file: string;
  origin: Origin;
  rules: Rule[];
  modes: { name: string; parent: string; place: string }[];
  programs: Program[];
  tempNames: RuleSet['tempNames'];
  lockfiles: RuleSet['lockfiles'];
  settings: Given<Settings>;
  examples: { rule: Rule; matches: string[]; misses: string[] }[];
}

export interface ShippedRules {
  always: RuleFile[];
  gated: RuleFile[];
}
