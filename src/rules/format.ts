// Rules as TOML, for people to read and to save.
import { ruleOfAllowance } from '../policy/allowance-rules.ts';
import { shortGlob } from '../policy/describe.ts';
import type { Rule } from '../policy/input.ts';
import type { Allowance, Places } from '../policy/types.ts';
import { plainLine } from '../text/plain.ts';

export type RuleDraft = Omit<Rule, 'id' | 'origin'>;

function quoteWord(word: string): string {
  return /^[^\s'"|&;<>()\u200b-\u2060]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}

function joinWords(words: string[]): string {
  return words.map(quoteWord).join(' ');
}

/** The text may be the agent's, so whatever a terminal would act on is written as an escape. */
function quoteText(text: string): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(text.toWellFormed()).replace(/[^ -~]/gu, (one) =>
    plainLine(one) === one ? one : escaped(one),
  );
}

function valueText(value: string | number | boolean | string[]): string {
  if (Array.isArray(value)) return `[${value.map(quoteText).join(', ')}]`;
  return typeof value === 'string' ? quoteText(value) : String(value);
}

/** A rule's keys as a file has them, in order. */
export function ruleEntries(rule: RuleDraft): [key: string, value: string | number | boolean | string[]][] {
  const oneOrList = (texts?: string[]) => (texts?.length === 1 ? texts[0] : texts);
  const table = {
    hook: rule.hook,
    command: oneOrList(rule.commands?.map(joinWords)),
    except: oneOrList(rule.except?.map(joinWords)),
    max_operands: rule.maxOperands,
    exact: rule.exact,
    write: oneOrList(rule.writes),
    read: oneOrList(rule.reads),
    operations: rule.operations,
    socket: oneOrList(rule.sockets),
    address: oneOrList(rule.addresses),
    host: oneOrList(rule.hosts),
    mcp: oneOrList(rule.tools),
    network: rule.network,
    grammar: rule.grammar,
    helpers: rule.helpers,
    variables: rule.variables,
    roles: rule.roles,
    modes: rule.modes,
    workspace: rule.workspace,
    reason: rule.reason,
    final: rule.final,
    only_tightens: rule.onlyTightens,
  };
  return Object.entries(table).flatMap(([key, value]) => (value === undefined ? [] : [[key, value]]));
}

export function formatRule(rule: RuleDraft): string {
  return `[[${rule.effect}]]\n${ruleEntries(rule)
    .map(([key, value]) => `${key} = ${valueText(value)}\n`)
    .join('')}`;
}

/** Quotes what the reader of a file would drop or refuse: a space at either end, a negation, an extended glob. */
function asWritten(glob: string): string {
  return glob.replace(/^!|(?<=[!@+])\(/g, '\\$&').replace(/^\s|\s$/g, '[$&]');
}

/** Undefined for a signal, which no rule can name. */
export function draftOf(
  allowance: Allowance,
  places: Pick<Places, 'workspace' | 'home'>,
  likelyState: string[] = [],
): RuleDraft | undefined {
  const rule = ruleOfAllowance(allowance, likelyState);
  const short = (globs?: string[]) => globs?.map((glob) => asWritten(shortGlob(glob, places)));
  return (
    rule && {
      ...rule,
      effect: 'allow',
      commands: rule.commands?.map((words) => words.with(0, (words[0] as string).replace(/^-|=/g, '\\$&'))),
      writes: short(rule.writes),
      reads: short(rule.reads),
      sockets: short(rule.sockets),
      tools: rule.tools?.map(asWritten),
    }
  );
}

/** The rule that would allow the same for good, or '' if there can be none. */
export function ruleText(allowance: Allowance, places: Pick<Places, 'workspace' | 'home'>): string {
  const draft = draftOf(allowance, places);
  return draft ? formatRule(draft) : '';
}
