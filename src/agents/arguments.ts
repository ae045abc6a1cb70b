// An agent's own arguments, as far as its profile describes them.
import type { Profile } from './schema.ts';

/** An option with its values, or an operand, which has no flag. `words` is how it was typed. */
export interface Argument {
  flag?: string;
  values: string[];
  words: string[];
}

export interface Arguments {
  items: Argument[];
  /** `--` and all that follows it. */
  tail: string[];
}

export function parseArguments(words: string[], profile: Profile | undefined): Arguments {
  const { switches = [], lists = [], aliases = {} } = profile?.arguments ?? {};
  const end = words.includes('--') ? words.indexOf('--') : words.length;
  const canonical = (flag: string) => (Object.hasOwn(aliases, flag) ? (aliases[flag] as string) : flag);
  const items: Argument[] = [];
  for (let at = 0; at < end; ) {
    const start = at;
    const word = words[at++] as string;
    if (!/^--?[a-z]/i.test(word)) {
      items.push({ values: [word], words: [word] });
      continue;
    }
    const short = canonical(word.slice(0, 2));
    const isJoined =
      word.length > 2 &&
      !switches.includes(word) &&
      short.startsWith('--') &&
      word[1] !== '-' &&
      !switches.includes(short);
    const [, name = word, joined] = (isJoined ? /^(..)=?(.*)$/s : /^([^=]*)=(.*)$/s).exec(word) ?? [];
    const flag = canonical(name);
    if (joined === undefined && !switches.includes(flag)) {
      // A text that starts with a dash, such as a Markdown list, is a value.
      const isValue = () => at < end && !/^--?[a-z][\w.-]*(=|$)/i.test(words[at] as string);
      while (isValue() && (at === start + 1 || lists.includes(flag))) at++;
    }
    items.push({
      flag,
      values: joined === undefined ? words.slice(start + 1, at) : [joined],
      words: words.slice(start, at),
    });
  }
  return { items, tail: words.slice(end) };
}

export function wordsOf(items: Argument[]): string[] {
  return items.flatMap(({ words }) => words);
}

export function valuesOf({ items }: Arguments, flag: string | undefined): string[] {
  return flag === undefined ? [] : items.filter((item) => item.flag === flag).flatMap(({ values }) => values);
}

/** Each of `flags` is `--name` or `--name=value`. */
export function hasFlag({ items }: Arguments, flags: string[] = []): boolean {
  return items.some(({ flag, values }) => flag && (flags.includes(flag) || flags.includes(`${flag}=${values[0]}`)));
}

export function subcommandOf({ items }: Arguments): string {
  return items.find(({ flag }) => flag === undefined)?.values[0] ?? '';
}

/** Each of `marks` is as for `hasFlag`, or a subcommand, which may follow another. */
export function isGiven(given: Arguments, marks: string[] = []): boolean {
  const operands = given.items.filter(({ flag }) => flag === undefined).slice(0, 2);
  return hasFlag(given, marks) || operands.some(({ values }) => marks.includes(values[0] as string));
}

/** The user's options, without the prompt and without what chose the conversation. */
export function conversationFree(words: string[], profile: Profile): { options: Argument[]; isHeadless: boolean } {
  const parsed = parseArguments(words, profile);
  const { conversation = [], keeps_operands = false } = profile.arguments ?? {};
  const { marks = [] } = profile.headless ?? {};
  const isHeadless = hasFlag(parsed, marks) || marks.includes(subcommandOf(parsed));
  const isKept = ({ flag }: Argument) =>
    flag === undefined ? keeps_operands && !isHeadless : !conversation.includes(flag) && !marks.includes(flag);
  return { options: parsed.items.filter(isKept), isHeadless };
}
