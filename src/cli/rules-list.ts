import type { PolicyInput, Rule } from '../policy/input.ts';
import { rulesInForce } from '../policy/rulebook.ts';
import { ruleEntries } from '../rules/format.ts';
import { plainLine } from '../text/plain.ts';
import { policyInputFor, type SourceOptions } from './rules-input.ts';

const INDENT = '      ';

function wrap(label: string, items: string[]): string[] {
  const width = process.stdout.columns || 120;
  const lines = [`    ${label}:`];
  for (const [index, item] of items.entries()) {
    const text = plainLine(item) + (index < items.length - 1 ? ',' : '');
    const last = lines.pop() as string;
    lines.push(...(index > 0 && last.length + text.length >= width ? [last, INDENT + text] : [`${last} ${text}`]));
  }
  return lines;
}

function ruleLines(rule: Rule): string[] {
  const entries = ruleEntries(rule).filter(([key]) => key !== 'modes');
  return [
    `  ${rule.effect}  ${plainLine(rule.id)} (${rule.origin})`,
    ...entries.flatMap(([key, value]) => wrap(key, [value].flat().map(String))),
  ];
}

/** Each rule with the modes in which it counts, custom ones included. */
function modesByRule(input: PolicyInput, modes: string[]): Map<Rule, string[]> {
  const found = new Map<Rule, string[]>(input.rules.rules.map((rule) => [rule, []]));
  for (const mode of modes) for (const rule of rulesInForce({ ...input, mode })) found.get(rule)?.push(mode);
  return new Map([...found].filter(([, list]) => list.length > 0));
}

export async function list(options: SourceOptions & { json?: boolean }): Promise<void> {
  const input = await policyInputFor(options);
  const { modes, parents, settings } = input.rules;
  const rules = [...modesByRule(input, options.mode === undefined ? modes : [options.mode])];
  if (options.json) {
    const tables = rules.map(([rule, inModes]) => ({
      rule: rule.id,
      source: rule.origin,
      decision: rule.effect,
      ...Object.fromEntries(ruleEntries(rule)),
      modes: inModes,
    }));
    return console.log(JSON.stringify({ modes, extends: Object.fromEntries(parents), settings, rules: tables }));
  }
  // The user's own rules come last, where they stay in view.
  const groups = new Map<string, string[]>();
  for (const [rule, inModes] of rules) {
    const where = inModes.length === modes.length ? 'every mode' : inModes.join(', ');
    const title = `${rule.origin === 'shipped' ? 'Shipped rules' : 'Your rules'} in ${where}:`;
    if (groups.get(title)?.push(...ruleLines(rule)) === undefined) groups.set(title, [title, ...ruleLines(rule)]);
  }
  const custom = parents.map(([mode, parent]) => `Mode ${mode} extends ${parent}.`);
  console.log(
    [...groups.values(), ...(custom.length > 0 ? [custom] : [])].map((lines) => lines.join('\n')).join('\n\n'),
  );
}
