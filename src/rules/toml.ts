// Reads a TOML file that people write. Every fault is told with its file, line and cause.
import { parse, TomlError } from 'smol-toml';
import type * as z from 'zod/mini';
import type { Failure } from '../runtime/failure.ts';
import { suggestion } from '../text/suggest.ts';
import { fileFailure, readTextFile } from './text-file.ts';
import { findLines, type KeyPath } from './toml-lines.ts';

export interface TomlFile<Data> {
  data: Data;
  /** `FILE:LINE` */
  placeOf(path: KeyPath): string;
  failure(path: KeyPath, problem: string): Failure;
}

const KINDS: Record<string, string> = {
  string: 'text in quotes',
  boolean: 'true or false, without quotes',
  number: 'a number',
  int: 'a whole number',
  array: 'a list',
  object: 'a table',
  record: 'a table',
};

const LOOKALIKES: [RegExp, string][] = [
  [/^\s*```/, 'Remove the Markdown fence.'],
  [/[“”‘’„]/, 'The line has curly quotes: use straight ones.'],
  [/[\u00a0\u2000-\u200b\u202f\u3000\ufeff]/, 'The line has an invisible or no-break space: use a plain one.'],
  [/\r(?!$)/, 'The lines end in a lone carriage return: save the file with LF or CRLF.'],
  [/=\s*(?:True|False|TRUE|FALSE|yes|no)\s*$/, 'Write true or false, in lower case.'],
  [/=\s*[^\s"'[{\d]/, 'Text needs quotes.'],
  [/"[^"]*\\/, "A backslash needs 'single quotes' round the text."],
];

function describeIssue(issue: z.core.$ZodRawIssue): string {
  const name = issue.path?.findLast((key) => typeof key === 'string') ?? 'the file';
  switch (issue.code) {
    case 'unrecognized_keys': {
      const [key = ''] = issue.keys;
      return `unknown key "${key}". ${suggestion(key, Object.keys((issue.inst as z.ZodMiniObject).shape))}`;
    }
    case 'invalid_value':
      if (typeof issue.values[0] === 'number') return `"${name}" must be ${issue.values.join(' or ')}, without quotes.`;
      return `"${name}" can't be ${JSON.stringify(issue.input)}. ${suggestion(String(issue.input), issue.values.map(String))}`;
    case 'invalid_type':
      if (issue.input === undefined) return `"${name}" is missing.`;
      if (issue.expected === 'array' && typeof issue.input === 'object')
        return `write [[${name}]], with double brackets.`;
      return `"${name}" must be ${KINDS[issue.expected] ?? issue.expected}.`;
    case 'too_small':
      return issue.origin === 'number' ? `"${name}" must be at least ${issue.minimum}.` : `"${name}" is empty.`;
    case 'too_big':
      return `"${name}" is over its limit of ${issue.maximum}.`;
    default:
      return `"${name}" has a value of the wrong form.`;
  }
}

function parseSyntax(text: string, file: string): Record<string, unknown> {
  try {
    return parse(text, { maxDepth: 32 });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const cause = error.message.split('\n', 1)[0]?.replace('Invalid TOML document: ', '');
    const line = text.split('\n')[error.line - 1] ?? '';
    const hint = LOOKALIKES.find(([pattern]) => pattern.test(line))?.[1] ?? '';
    throw fileFailure(`${file}:${error.line}:${error.column}`, `not valid TOML: ${cause}. ${hint}`.trim());
  }
}

export function parseToml<Schema extends z.ZodMiniType>(
  text: string,
  file: string,
  schema: Schema,
): TomlFile<z.output<Schema>> {
  const raw = parseSyntax(text, file);
  const lineOf = findLines(text);
  const placeOf = (path: KeyPath) => `${file}:${lineOf(path)}`;
  const failure = (path: KeyPath, problem: string) => fileFailure(placeOf(path), problem);
  if (typeof raw.version === 'number' && raw.version > 1) {
    throw failure(['version'], `version ${raw.version} is newer than this planguard reads (1). Upgrade planguard.`);
  }
  const result = schema.safeParse(raw, { error: describeIssue });
  if (result.success) return { data: result.data, placeOf, failure };
  // A misspelt key also makes the right one missing.
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? (issues[0] as z.core.$ZodIssue);
  throw failure([...issue.path, ...(issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])], issue.message);
}

export function readToml<Schema extends z.ZodMiniType>(file: string, schema: Schema): TomlFile<z.output<Schema>> {
  return parseToml(readTextFile(file), file, schema);
}
