// The shape of the files in rules/grammars. docs/remote.md explains each field.
import * as z from 'zod/mini';

const textAs = <Value>(read: (text: string) => Value) => z.pipe(z.string(), z.transform(read));
const split = (text: string) => text.split(/\s+/).filter(Boolean);
const list = <Item extends z.ZodMiniType>(item: Item) => z.prefault(z.array(item), []);
const flag = z.prefault(z.boolean(), false);

/** Names, separated by white space. */
const names = z.prefault(textAs(split), '');
const nameSet = z.prefault(
  textAs((text) => new Set(split(text))),
  '',
);

/** A regular expression for a whole value. Line breaks and the indent after them only lay it out. */
const patternWith = (flags: string) => textAs((text) => new RegExp(`^(?:${text.replace(/(^|\n)\s*/g, '')})$`, flags));
const pattern = patternWith('s');

const valueCheck = z.strictObject({
  is: z.optional(pattern),
  not: z.optional(patternWith('is')),
  /** What the value is, where a pattern can't tell whether it is harmless. `text` may span lines. */
  as: z.optional(
    z.enum(['text', 'header', 'url-glob', 'sql', 'sql-file', 'config-file', 'own-path', 'settled-path', 'folder']),
  ),
  /** One of these flags must be given too. */
  needs: names,
  why: z.optional(z.string()),
});

const flags = {
  switches: names,
  options: names,
  /** An `attached` value is never the next word, and a short flag's value that stands `apart` always is. A `dashed` one may look like a flag. */
  checked: list(z.extend(valueCheck, { flags: names, attached: flag, apart: flag, dashed: flag })),
};

const form = z.strictObject({
  words: z.prefault(pattern, ''),
  except: z.optional(pattern),
  /** The form prints a credential, so only a granted program of one of these grammars may start it. */
  askedBy: names,
  ...flags,
  /** The form only adds flags, for the longer forms that follow it. */
  prefix: flag,
  /** After the form's words any long flag is a parameter of the request, unless it could abbreviate one of these. */
  anyFlagBut: z.optional(textAs(split)),
  /** A check for each operand in turn; the last one holds for the rest. */
  operands: list(valueCheck),
  count: z.optional(z.number()),
  needs: names,
  why: z.optional(z.string()),
});

/** Lists of variables, as globs. All but `free` ones must be as they were at the start of the run. */
const environment = z.strictObject({
  free: names,
  refused: names,
  /** A change is undone, as for a variable that no list names, where any other list would refuse it. */
  reset: names,
  fixed: names,
  /** These name places that must be the user's own, or that the mode can't write, or hold an interpreter's options. */
  own: names,
  settled: names,
  switches: names,
});

/** Variables that a granted process is given. */
const set = z.prefault(z.record(z.string(), z.string()), {});

const helper = z.strictObject({
  /** The program's name and its arguments, joined by spaces. */
  command: pattern,
  grammar: z.optional(z.string()),
  /** It obeys its input, so only the granted program itself may start it. */
  direct: flag,
  /** Its connections are of no use to a program that inherits them. */
  encrypted: flag,
});

export const grammarSchema = z.strictObject({
  version: z.literal(1),
  hint: z.string(),
  runtime: z.optional(z.string()),
  sql: z.optional(z.enum(['postgres', 'mysql', 'snowflake'])),
  /** The client joins its SQL arguments into one text. */
  joinsSql: flag,
  /** Arguments that keep it to reading, such as those that open a read-only transaction: `first` of all, or `last` among the flags. */
  readOnly: z.optional(
    z.strictObject({
      place: z.enum(['first', 'last']),
      args: z.array(z.string()),
      /** Instead, for SQL that has a BEGIN of its own. */
      argsForBegin: z.optional(z.array(z.string())),
    }),
  ),
  ...flags,
  /** No flag follows the first operand. */
  flagsFirst: flag,
  /** The forms' words may be in any case. */
  foldsCase: flag,
  /** Switches that are a whole command, with no words after them. */
  alone: names,
  forms: z.array(form),
  environment: z.prefault(environment, {}),
  /** It puts any variable into its output, so none is undone. */
  readsAnyVariable: flag,
  set,
  config: z.optional(z.strictObject({ format: z.enum(['curlrc', 'wgetrc']), files: names, unless: names })),
  /** Files in the current folder that the run must not be able to write. */
  settled: names,
  helpers: list(helper),
});

export const requestsSchema = z.strictObject({
  version: z.literal(1),
  header: valueCheck,
  refused: z.array(z.strictObject({ all: z.array(patternWith('is')), why: z.string() })),
});

export const functionsSchema = z.strictObject({
  version: z.literal(1),
  pure: nameSet,
  /** Words that are no function, though a parenthesis may follow them. */
  keywords: nameSet,
  /** Words that no reading statement holds. */
  writing: nameSet,
  /** Session settings that a query may change. */
  settings: nameSet,
});

export type Grammar = z.output<typeof grammarSchema>;
export type Form = z.output<typeof form>;
export type RequestRules = z.output<typeof requestsSchema>;
export type ValueCheck = z.output<typeof valueCheck>;
export type VariableRules = Partial<z.output<typeof environment>>;
export type SqlWords = z.output<typeof functionsSchema>;
