import { BASE_MODES, type RuleSet } from './input.ts';
import type { Mode } from './types.ts';

/** A mode and those that it extends, down to a built-in one unless the chain is broken or circular. */
export function lineageOf(rules: Pick<RuleSet, 'parents'>, name: string): string[] {
  const parents = new Map(rules.parents);
  const lineage: string[] = [];
  for (let mode: string | undefined = name; mode !== undefined && !lineage.includes(mode); mode = parents.get(mode)) {
    lineage.push(mode);
  }
  return lineage;
}

/** A mode that the rules don't define acts as `ask`, the tightest. */
export function describeMode(rules: RuleSet, name: string): Mode {
  const root = lineageOf(rules, name).at(-1);
  const base = BASE_MODES.find((mode) => mode === root) ?? 'ask';
  return { name, base, restricted: base !== 'build' && base !== 'agent' };
}
