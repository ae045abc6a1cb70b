// Whether a command's arguments fit a rule's words. An option that the rules don't describe may or may not take the
// next word, so each test says which way it errs.
import { escapeGlob, wordMatcher } from './globs.ts';

/** How many words each known global option spans. */
export type OptionSpans = Map<string, number>;

/** Each list holds the names of one option, such as `-f` and `--force`. */
export type Synonyms = string[][];

export interface Word {
  text: string;
  isOption: boolean;
  matches(argument: string): boolean;
  /** The halves of `--name=value`. */
  halves?: [name: Word, value: Word];
  /** `-r` and `-f`, of `-rf`. A longer word is one option, as `-name` is. */
  letters?: Word[];
}

export function isOption(argument: string): boolean {
  return argument.length > 1 && argument[0] === '-';
}

const isLetter = (text: string): boolean => text.length === 2 && /^-[a-zA-Z]/.test(text);

const plainWord = (text: string): Word => ({
  text,
  isOption: isOption(text),
  matches: wordMatcher(text),
  halves: undefined,
  letters: undefined,
});

export function toWords(globs: string[]): Word[] {
  return globs.map((text) => {
    const [, name, value = ''] = /^(-[^=]+)=(.*)$/s.exec(text) ?? [];
    const word = plainWord(text);
    if (name) word.halves = [plainWord(name), plainWord(value)];
    if (/^-[a-zA-Z]{2,3}$/.test(text)) word.letters = [...text.slice(1)].map((letter) => plainWord(`-${letter}`));
    return word;
  });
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

/** Also `--force` in `--force=yes`, cut short as `--forc`, or with one dash more or less, as Go's programs take it. */
function spellsLongOption({ text, matches }: Word, argument: string): boolean {
  const equals = argument.indexOf('=');
  const name = equals < 0 ? argument : argument.slice(0, equals);
  if (matches(name)) return true;
  if (name.length <= 3 || name[0] !== '-') return false;
  if (name[1] !== '-') return text === `-${name}`;
  return text === name.slice(1) || (text.startsWith(name) && text[name.length] !== '-');
}

/** Where the option's name ends in the argument, or 0 if it is not there. */
function endOfName(name: Word, argument: string): number {
  if (!isLetter(name.text)) return spellsLongOption(name, argument) ? `${argument}=`.indexOf('=') : 0;
  const at = argument.indexOf(name.text.slice(1));
  return at > 0 && /^-[a-zA-Z\d]*$/.test(argument.slice(0, at)) ? at + 1 : 0;
}

function namesOf(option: Word, synonyms: Synonyms): Word[] {
  return synonyms.find((names) => names.includes(option.text))?.map(plainWord) ?? [option];
}

/** Whether the option has this value, in any spelling: `-X PUT` is also `-sXPUT` and `--request=PUT`. */
export function mayGive(option: Word, value: Word, args: string[], synonyms: Synonyms = []): boolean {
  return namesOf(option, synonyms).some((name) =>
    args.some((argument, at) => {
      const end = endOfName(name, argument);
      if (end === 0) return false;
      const given = end < argument.length ? argument.slice(end).replace(/^=/, '') : args[at + 1];
      return given !== undefined && value.matches(given);
    }),
  );
}

/** Whether the word is anywhere among the arguments, in any spelling: `-rf` is also in `-fvr` and in `-r -f`. */
export function mayContain(word: Word, args: string[], synonyms: Synonyms = []): boolean {
  if (args.some(word.matches)) return true;
  if (!word.isOption) return false;
  if (word.halves) {
    const [name, value] = word.halves;
    // A switch that stands alone is on: `--all` is `--all=true`.
    const isSwitchedOn = (argument: string) => !argument.includes('=') && mayContain(name, [argument], synonyms);
    return mayGive(name, value, args, synonyms) || (value.matches('true') && args.some(isSwitchedOn));
  }
  const flags = args.filter(isOption);
  if (flags.length === 0) return false;
  return (word.letters ?? [word]).every((option) =>
    namesOf(option, synonyms).some((name) => flags.some((flag) => endOfName(name, flag) > 0)),
  );
}

/** Whether an argument says no more than the words do: `-fr` and `--force` add nothing to `-rf`. */
export function repeats(argument: string, words: Word[], synonyms: Synonyms): boolean {
  if (words.some((word) => word.matches(argument))) return true;
  const texts = words.map(({ text }) => text);
  return toWords([escapeGlob(argument)]).every((word) => mayContain(word, texts, synonyms));
}

/** Whether the words are given as written, side by side and before any `--`. */
export function surelyContains(words: Word[], args: string[]): boolean {
  const end = args.indexOf('--');
  const given = end < 0 ? args : args.slice(0, end);
  return given.some((_, start) =>
    words.every((word, at) => start + at < given.length && word.matches(given[start + at] as string)),
  );
}
