// The shape of the files in rules/grammars. docs/remote.md explains each field.
import * as z from 'zod';

/** Names, separated by white space. */
const givenNames = z.string().transform((text) => text.split(/\s+/).filter(Boolean));
const names = givenNames.prefault('');

/** A regular expression for a whole value. Line breaks and the indent after them only lay it out. */
const source = z.string().transform((text) => `^(?:${text.replace(/(^|\n)\s*/g, '')})$`);
const pattern = source.transform((text) => new RegExp(text, 's'));
const caselessPattern = source.transform((text) => new RegExp(text, 'is'));

/** Variable names, in which `*` stands for anything. */
const variables = names.transform((list) => new RegExp(`^(?:${list.join('|').replaceAll('*', '.*')})$`, 's'));

const valueCheck = z.strictObject({
  is: pattern.optional(),
  not: caselessPattern.optional(),
  /** What the value is, where a pattern can't tell whether it is harmless. `text` may span lines. */
  as: z.enum(['text', 'sql', 'sql-file', 'config-file', 'own-path', 'settled-path', 'folder']).optional(),
  /** One of these flags must be given too. */
  needs: names,
  why: z.string().optional(),
});

const flags = {
  switches: names,
  options: names,
  checked: z.array(valueCheck.extend({ flags: names, attached: z.boolean().default(false) })).default([]),
};

const form = z.strictObject({
  words: pattern.prefault(''),
  ...flags,
  /** The form only adds flags, for the longer forms that follow it. */
  prefix: z.boolean().default(false),
  /** A check for each operand in turn; the last one holds for the rest. */
  operands: z.array(valueCheck).default([]),
  count: z.number().optional(),
  needs: names,
  why: z.string().optional(),
});

const environment = z.strictObject({
  free: variables,
  refused: variables,
  fixed: variables,
  homes: variables,
  own: variables,
  code: variables,
  settled: variables,
  patterns: z.record(z.string(), pattern).default({}),
});

const helper = z.strictObject({
  /** The program's name and its arguments, joined by spaces. */
  command: pattern,
  grammar: z.string().optional(),
  /** It obeys its input, so only the granted program itself may start it. */
  direct: z.boolean().default(false),
  /** Its connections are of no use to a program that inherits them. */
  encrypted: z.boolean().default(false),
});

export const grammarSchema = z.strictObject({
  version: z.literal(1),
  hint: z.string(),
  runtime: z.string().optional(),
  sql: z.enum(['postgres', 'mysql', 'snowflake']).optional(),
  /** The client joins its SQL arguments into one text. */
  joinsSql: z.boolean().default(false),
  ...flags,
  /** No flag follows the first operand. */
  flagsFirst: z.boolean().default(false),
  /** After the form's words any long flag is a parameter of the request, unless it could abbreviate one of these. */
  anyFlagBut: givenNames.optional(),
  forms: z.array(form),
  environment: environment.prefault({}),
  config: z.strictObject({ format: z.enum(['curlrc', 'wgetrc']), files: names, unless: names }).optional(),
  /** Files in the current folder that the run must not be able to write. */
  settled: names,
  helpers: z.array(helper).default([]),
});

const runtime = z.strictObject({
  programs: pattern,
  switches: names,
  environment,
  /** Variables that a granted process is given. */
  set: z.record(z.string(), z.string()).default({}),
});

export const runtimesSchema = z.strictObject({
  version: z.literal(1),
  environment,
  runtimes: z.record(z.string(), runtime),
});

export const functionsSchema = z.strictObject({
  version: z.literal(1),
  pure: names.transform((list) => new Set(list)),
  /** Words that are no function, though a parenthesis may follow them. */
  keywords: names.transform((list) => new Set(list)),
  /** Words that no reading statement holds. */
  writing: names.transform((list) => new Set(list)),
  /** Session settings that a query may change. */
  settings: names.transform((list) => new Set(list)),
});

export type Grammar = z.output<typeof grammarSchema>;
export type Form = z.output<typeof form>;
export type ValueCheck = z.output<typeof valueCheck>;
export type EnvironmentRules = z.output<typeof environment>;
export type SqlWords = z.output<typeof functionsSchema>;
