// Reads a command line as its program would. Whatever the grammar does not list is a fault.
import { isOption } from '../arguments.ts';
import { NotReading, quoted } from './fault.ts';
import type { Form, Grammar, ValueCheck } from './schema.ts';

/** An operand, or a flag's value. With `as`, it takes more than a pattern to judge. */
export interface Value {
  as: ValueCheck['as'];
  text: string;
}

/** Whether a granted program of this grammar starts the command. */
export type IsAskedBy = (grammar: string) => boolean;

type FlagSet = Pick<Form, 'switches' | 'options' | 'checked'>;
type Option = Partial<ValueCheck & { attached: boolean; apart: boolean; dashed: boolean }>;

interface Line {
  /** The words that are left, the next one last. */
  rest: string[];
  given: Set<string>;
  values: { name: string; text: string; check: Option }[];
}

const MAX_WORDS = 8;

function findFlag(sets: FlagSet[], name: string): Option | 'switch' | undefined {
  for (const set of sets) {
    const checked = set.checked.find((entry) => entry.flags.includes(name));
    if (checked) return checked;
    if (set.options.includes(name)) return {};
    if (set.switches.includes(name)) return 'switch';
  }
  return undefined;
}

function unknownFlag(name: string): NotReading {
  return new NotReading(`${quoted(name)} is not a flag that is known to only read`);
}

function takeValue(line: Line, name: string, check: Option, attached: string | undefined): void {
  const text = attached ?? (check.attached ? '' : line.rest.pop());
  if (text === undefined) throw new NotReading(`${quoted(name)} has no value`);
  // In a version of the program where this flag takes no value, such a word would be a flag of its own.
  if (attached === undefined && !check.dashed && /^-(?!\d|$|- )/.test(text))
    throw new NotReading(`the value of ${quoted(name)} looks like a flag`);
  line.given.add(name);
  line.values.push({ name, text, check });
}

/** Takes one word of flags, and the value that goes with it. */
function takeFlags(line: Line, sets: FlagSet[], anyFlagBut?: string[]): void {
  const word = line.rest.pop() as string;
  if (findFlag(sets, word) === 'switch') {
    line.given.add(word);
  } else if (word.startsWith('--')) {
    const [, name = '', attached] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
    const flag = findFlag(sets, name);
    if (flag === 'switch') {
      if (attached !== 'true' && attached !== 'false') throw unknownFlag(word);
    } else if (flag) takeValue(line, name, flag, attached);
    else if (!anyFlagBut || anyFlagBut.some((other) => other.startsWith(name))) throw unknownFlag(name);
  } else {
    for (let at = 1; at < word.length; at++) {
      const name = `-${word[at]}`;
      const flag = findFlag(sets, name);
      if (!flag) throw unknownFlag(name);
      if (flag !== 'switch') {
        if (flag.apart && at + 1 < word.length) throw unknownFlag(word);
        takeValue(line, name, flag, word.slice(at + 1) || undefined);
        return;
      }
      line.given.add(name);
    }
  }
}

function lacks(line: Line, needs: string[] = []): boolean {
  return needs.length > 0 && !needs.some((name) => line.given.has(name));
}

function checkValues(line: Line): Value[] {
  return line.values.map(({ name, text, check }) => {
    const subject = quoted(`${name} ${text}`.trim());
    // A line break in a header or a URL would start a second request.
    if (check.as !== 'text' && check.as !== 'sql' && /[\0-\x1f\x7f]/.test(text))
      throw new NotReading(`${subject} holds a control character`);
    if (check.is?.test(text) === false || check.not?.test(text) || lacks(line, check.needs))
      throw new NotReading(`${subject} ${check.why ?? 'is not known to only read'}`);
    return { as: check.as, text };
  });
}

/** Takes what follows a form's words. */
function finish(grammar: Grammar, form: Form, sets: FlagSet[], line: Line): Value[] {
  const operands: string[] = [];
  for (let flagsEnded = false; line.rest.length > 0; ) {
    const word = line.rest.at(-1) as string;
    if (flagsEnded || !isOption(word)) {
      operands.push(line.rest.pop() as string);
      flagsEnded ||= grammar.flagsFirst;
    } else if (word === '--') {
      line.rest.pop();
      flagsEnded = true;
    } else takeFlags(line, [form, ...sets], form.anyFlagBut);
  }
  operands.forEach((text, index) => {
    line.values.push({ name: '', text, check: form.operands[index] ?? form.operands.at(-1) ?? {} });
  });
  const values = checkValues(line);
  if (lacks(line, form.needs) || (form.count ?? operands.length) !== operands.length)
    throw new NotReading(form.why ?? 'this form is not known to only read');
  return values;
}

function finishAny(grammar: Grammar, forms: Form[], sets: FlagSet[], line: Line): Value[] {
  let fault: unknown;
  for (const form of forms) {
    try {
      return finish(grammar, form, sets, {
        rest: [...line.rest],
        given: new Set(line.given),
        values: [...line.values],
      });
    } catch (error) {
      fault ??= error;
    }
  }
  throw fault;
}

/** Throws `NotReading` unless the arguments are a reading form. Returns its values. */
export function matchGrammar(grammar: Grammar, args: string[], isAskedBy: IsAskedBy = () => false): Value[] {
  const line: Line = { rest: args.toReversed(), given: new Set(), values: [] };
  const sets: FlagSet[] = [grammar];
  for (const words: string[] = []; ; ) {
    const name = words.join(' ');
    const named = grammar.forms.filter((form) => form.words.test(name));
    const forms = named.filter(
      ({ except, askedBy }) => !except?.test(name) && (askedBy.length === 0 || askedBy.some(isAskedBy)),
    );
    if (forms.length === 0 && named.length > 0)
      throw new NotReading(`${quoted(name)} changes something or prints a credential`);
    if (forms.some((form) => form.prefix)) sets.unshift(...forms);
    else if (forms.length > 0) return finishAny(grammar, forms, sets, line);
    // Before the last word only the program's own flags count: any other might swallow the word after it.
    const before = words.length > 0 ? `${quoted(name)} is not a form that is known to only read` : undefined;
    try {
      while (isOption(line.rest.at(-1) ?? '')) takeFlags(line, sets);
    } catch (error) {
      throw before ? new NotReading(before) : error;
    }
    const word = line.rest.pop();
    if (word === undefined && words.length === 0 && grammar.alone.some((flag) => line.given.has(flag)))
      return checkValues(line);
    if (word === undefined || /\s|^$/.test(word) || words.length === MAX_WORDS)
      throw new NotReading(before ?? 'it names no form that is known to only read');
    words.push(grammar.foldsCase ? word.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : word);
  }
}

/** Asking for help or the version needs no grant, and without one it is harmless whatever it does. */
export function onlyAsksForHelp(args: string[]): boolean {
  if (args[0] === '--help' || args.join() === '-v') return true;
  const asks = ['--help', '-h', 'help', '--version', '-V'].includes(args.at(-1) ?? '') || args[0] === 'help';
  return asks && args.slice(0, -1).every((word) => /^\w[\w-]*$/.test(word));
}
