// Settings as agents keep them: JSON, with or without comments, and TOML.
import type Jsonc from 'jsonc-parser';
import type Toml from 'smol-toml';
import { wordMatcher } from '../policy/globs.ts';
import { readWholeFile } from '../runtime/regular-file.ts';

export type Document = Record<string, unknown>;

const MAX_BYTES = 256 << 20;
/** Lists that are one value, an argv, so that a later one replaces an earlier one. */
const WHOLE_LISTS = ['args', 'command'];

export const toml = (): typeof Toml => require('smol-toml');
const jsonc = (): typeof Jsonc => require('jsonc-parser');

export function isTable(value: unknown): value is Document {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

/** A parser may turn the key `__proto__` into a prototype, whose keys the agent then sees too. */
export function entriesOf(value: unknown): [string, unknown][] {
  const entries: [string, unknown][] = [];
  if (typeof value === 'object') for (const key in value) entries.push([key, (value as Document)[key]]);
  return entries;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const errors: Jsonc.ParseError[] = [];
    const value = jsonc().parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors.length > 0) throw error;
    return value ?? {};
  }
}

/** Throws when the content is not what the file's name says. */
export function parseDocument(path: string, content: Buffer): unknown {
  const text = new TextDecoder().decode(content);
  return path.endsWith('.toml') ? toml().parse(text) : parseJson(text);
}

/** Undefined for anything but a regular file of a sane size. It never waits on a FIFO. */
export function readRegularFile(path: string | Buffer): Buffer | undefined {
  try {
    return readWholeFile(path, MAX_BYTES);
  } catch {
    return undefined;
  }
}

/** Undefined when it is missing or broken. The agent reports a broken one itself. */
export function readDocument(path: string): Document | undefined {
  const content = readRegularFile(path);
  try {
    const document = content && parseDocument(path, content);
    return isTable(document) ? document : undefined;
  } catch {
    return undefined;
  }
}

/** Tables merge, lists join, and anything else is replaced. */
export function mergeDocuments(...documents: Document[]): Document {
  const merged = new Map<string, unknown>();
  for (const [key, value] of documents.flatMap(Object.entries)) {
    const earlier = merged.get(key);
    if (isTable(earlier) && isTable(value)) merged.set(key, mergeDocuments(earlier, value));
    else if (Array.isArray(earlier) && Array.isArray(value) && !WHOLE_LISTS.includes(key)) {
      merged.set(key, [...earlier, ...value]);
    } else if (value !== undefined) merged.set(key, value);
  }
  return Object.fromEntries(merged);
}

/** The values at a dotted key, each part of which is a glob. */
export function select(document: unknown, pattern: string): { keys: string[]; value: unknown }[] {
  let found = [{ keys: [] as string[], value: document }];
  for (const matches of pattern.split('.').map(wordMatcher)) {
    found = found.flatMap(({ keys, value }) =>
      entriesOf(value).flatMap(([key, inner]) => (matches(key) ? [{ keys: [...keys, key], value: inner }] : [])),
    );
  }
  return found;
}

export function valueUnder(document: Document, keys: string[]): unknown {
  return keys.reduce<unknown>((value, key) => (isTable(value) ? value[key] : undefined), document);
}

export function valueAt(document: Document, dottedKey: string | undefined): unknown {
  return dottedKey === undefined ? undefined : valueUnder(document, dottedKey.split('.'));
}

export function documentAt(keys: string[], value: unknown): Document {
  return keys.reduceRight((inner, key) => ({ [key]: inner }), value) as Document;
}

export function documentWith(dottedKey: string, value: unknown): Document {
  return documentAt(dottedKey.split('.'), value);
}

/** JSON with sorted keys: equal for equal values. */
export function canonical(value: unknown): string {
  const sorted = (table: Document) => Object.fromEntries(entriesOf(table).sort(([a], [b]) => (a < b ? -1 : 1)));
  return JSON.stringify(value, (_, inner) => (isTable(inner) ? sorted(inner) : inner));
}

/** Fills the `{placeholders}` in every text of a template. One that stands alone takes its value's type. */
export function fill<Template>(template: Template, values: Document): Template {
  return JSON.parse(JSON.stringify(template), (_, part) => {
    if (typeof part !== 'string') return part;
    const alone = /^\{(\w+)\}$/.exec(part)?.[1];
    if (alone !== undefined && Object.hasOwn(values, alone)) return values[alone];
    return part.replace(/\{(\w+)\}/g, (found, name) => (Object.hasOwn(values, name) ? String(values[name]) : found));
  });
}
