// Whether a command's arguments fit a rule's words. An option that the rules don't describe may or may not take the
// next word, so each test says which way it errs.
import { wordMatcher } from './globs.ts';

/** How many words each known global option spans. */
export type OptionSpans = Map<string, number>;

export interface Word {
  text: string;
  isOption: boolean;
  matches(argument: string): boolean;
}

export function isOption(argument: string): boolean {
  return argument.length > 1 && argument[0] === '-';
}

export function toWords(globs: string[]): Word[] {
  return globs.map((text) => ({ text, isOption: isOption(text), matches: wordMatcher(text) }));
}

function spansOf(option: string, known: OptionSpans | undefined): number[] {
  const span = known?.get(option) ?? (option === '--' || /^--[^=]+=/.test(option) ? 1 : undefined);
  return span ? [span] : [1, 2];
}

/** Where the words end, when they lead the arguments and only well-known options come between; else -1. */
export function surelyLeads(words: Word[], args: string[], known?: OptionSpans): number {
  let at = 0;
  for (const word of words) {
    for (;;) {
      const argument = args[at];
      if (argument === undefined) return -1;
      if (word.matches(argument) && (word.isOption || !isOption(argument) || !known?.has(argument))) break;
      const [span, other] = isOption(argument) ? spansOf(argument, known) : [];
      if (span === undefined || other !== undefined) return -1;
      at += span;
    }
    at += 1;
  }
  return at;
}

/** The same, for some reading of the options between. Global options are known only before the first word. */
export function mayLead(words: Word[], args: string[], known?: OptionSpans): number {
  let starts = new Set([0]);
  for (const [index, word] of words.entries()) {
    const ends = new Set<number>();
    // A set's loop also visits what is added on the way.
    for (const at of starts) {
      const argument = args[at];
      if (argument === undefined) continue;
      if (word.matches(argument)) ends.add(at + 1);
      if (argument[0] === '+' && index === 0) starts.add(at + 1);
      if (isOption(argument)) for (const span of spansOf(argument, index ? undefined : known)) starts.add(at + span);
    }
    if (ends.size === 0) return -1;
    starts = ends;
  }
  return [...starts].reduce((a, b) => Math.min(a, b));
}

/** Also `--force` in `--force=yes`, or cut short as `--forc`. */
function spellsLongOption(word: Word, argument: string): boolean {
  const [name = ''] = argument.split('=', 1);
  return word.matches(name) || (name.length > 3 && word.text.startsWith(name) && word.text[name.length] !== '-');
}

/** Whether the word is anywhere among the arguments, in any spelling: `-rf` is also in `-fvr` and in `-r -f`. */
export function mayContain(word: Word, args: string[]): boolean {
  if (args.some(word.matches)) return true;
  if (word.text.startsWith('--')) return args.some((argument) => spellsLongOption(word, argument));
  const letters = /^-([a-zA-Z]{1,3})$/.exec(word.text)?.[1];
  const clusters = letters && args.map((argument) => /^-[a-zA-Z\d]+/.exec(argument)?.[0] ?? '').join('');
  return Boolean(clusters) && [...(letters ?? '')].every((letter) => clusters?.includes(letter));
}

/** Whether the option is given as written, before any `--`. */
export function surelyContains(word: Word, args: string[]): boolean {
  const end = args.indexOf('--');
  return (end < 0 ? args : args.slice(0, end)).some(word.matches);
}
