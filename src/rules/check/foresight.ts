// What a well-known program will start or write, read from its arguments.
import { join } from 'node:path';
import * as z from 'zod/mini';
import { isOption, mayContain, toWords } from '../../policy/arguments.ts';
import { expandBraces } from '../../policy/globs.ts';
import { lazy } from '../../policy/lazy.ts';
import { nameOf } from '../../policy/paths.ts';
import { OPERATIONS, type WriteOperation } from '../../policy/types.ts';
import { shippedRulesFolder } from '../../runtime/folders.ts';
import { workOf } from '../../trust/runtimes.ts';
import { readToml } from '../toml.ts';

/** A word that is not `known` holds the text of an expansion. */
export interface Argument {
  text: string;
  known: boolean;
}

export interface ForeseenWrite {
  target: Argument;
  operation: WriteOperation;
  /** What goes there, if the target turns out to be a folder. */
  sources?: Argument[];
}

const words = z.optional(z.array(z.string()));
const syntax = { options: words, skip: z.optional(z.int()), instead: words, when: words, unless: words };
const [flag, operation] = [z.optional(z.boolean()), z.optional(z.enum(OPERATIONS))];
const schema = z.strictObject({
  version: z.literal(1),
  builtins: z.array(z.string()),
  changes: z.array(z.string()),
  starts: z.record(z.string(), z.strictObject({ ...syntax, assigns: flag, appends: flag, after: words })),
  writes: z.record(z.string(), z.strictObject({ ...syntax, operation, destination: operation })),
});
type Syntax = z.output<z.ZodMiniObject<typeof syntax>>;

const facts = lazy(() => readToml(join(shippedRulesFolder, 'check/programs.toml'), schema).data);

function factOf<Fact>(table: Record<string, Fact>, program: Argument | undefined): Fact | undefined {
  const name = nameOf(program?.text ?? '');
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

export function isBuiltin(name: string): boolean {
  return facts().builtins.includes(name);
}

function isGiven(options: string[], args: Argument[]): boolean {
  const texts = args.map(({ text }) => text);
  return toWords(options).some((word) => mayContain(word, texts));
}

function isForeseeable({ when, unless = [] }: Syntax, args: Argument[]): boolean {
  return !isGiven(unless, args) && (!when || isGiven(when, args));
}

/** The positions of the operands that count. */
function operandsOf({ options = [], skip = 0, instead = [] }: Syntax, args: Argument[]): number[] {
  const found: number[] = [];
  for (let at = 0, isPlain = false; at < args.length; at++) {
    const { text } = args[at] as Argument;
    if (isPlain || !isOption(text)) found.push(at);
    else if (text === '--') isPlain = true;
    else if (options.includes(text)) at++;
  }
  return isGiven(instead, args) ? found : found.slice(skip);
}

/** The line of `bash -c LINE`. */
export function scriptOf([program, ...args]: Argument[]): Argument | undefined {
  const argv = [program?.text ?? '', ...args.map(({ text }) => text)];
  const { line, options } = workOf(argv);
  return line === undefined ? undefined : args[options.length];
}

export function commandsStartedBy([program, ...args]: Argument[]): { argv: Argument[]; assignments: Argument[] }[] {
  const fact = factOf(facts().starts, program);
  if (!fact) return [];
  const filledIn = (one: Argument) => ({ ...one, known: one.known && !one.text.includes('{}') });
  if (fact.after) {
    return args.flatMap(({ text }, at) => {
      if (!fact.after?.includes(text)) return [];
      const end = args.findIndex((one, index) => index > at && (one.text === ';' || one.text === '+'));
      return [{ argv: args.slice(at + 1, end < 0 ? undefined : end).map(filledIn), assignments: [] }];
    });
  }
  const isAssignment = ({ text }: Argument) => fact.assigns === true && /^\w+=/.test(text);
  const start = operandsOf(fact, args).find((at) => !isAssignment(args[at] as Argument));
  if (start === undefined || !isForeseeable(fact, args.slice(0, start))) return [];
  const argv = fact.appends ? [...args.slice(start).map(filledIn), { text: '...', known: false }] : args.slice(start);
  return [{ argv, assignments: args.slice(0, start).filter(isAssignment) }];
}

export function writesMadeBy([program, ...args]: Argument[]): ForeseenWrite[] {
  const fact = factOf(facts().writes, program);
  if (!fact || !isForeseeable(fact, args)) return [];
  const sources = operandsOf(fact, args).map((at) => args[at] as Argument);
  const target = fact.destination && sources.length > 1 ? sources.pop() : undefined;
  const { operation, destination } = fact;
  return [
    ...(operation ? sources.map((source) => ({ target: source, operation })) : []),
    ...(target && destination ? [{ target, operation: destination, sources }] : []),
  ];
}

/** Whether changing files is what a command is for. `words` are its program and subcommands. */
export function changesFiles(words: string[], argv: string[]): boolean {
  const text = `${words.join(' ')} `;
  const isListed = facts()
    .changes.flatMap(expandBraces)
    .some((start) => text.startsWith(`${start} `));
  return isListed || writesMadeBy(argv.map((word) => ({ text: word, known: true }))).length > 0;
}
