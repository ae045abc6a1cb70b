// Hands settings to an agent for one launch, merged with those that the user gave it in the same way.
import { resolve } from 'node:path';
import { Failure, messageOf } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';
import { type Arguments, valuesOf } from './arguments.ts';
import {
  type Document,
  documentWith,
  entriesOf,
  isTable,
  mergeDocuments,
  parseDocument,
  parseJson,
  readRegularFile,
  toml,
} from './documents.ts';
import type { Profile } from './schema.ts';

export type Carrier = NonNullable<Profile['carriers']>[string];

const BARE_KEY = /^[\w-]+$/;

function readPair(pair: string): Document {
  const [, key, text = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
  if (key === undefined) throw new Error(`${pair} is not KEY=VALUE`);
  try {
    return documentWith(key.trim(), toml().parse(`value = ${text}`).value);
  } catch {
    return documentWith(key.trim(), text.trim());
  }
}

function readJson(value: string, cwd: string): Document {
  const content = value.trimStart().startsWith('{') ? Buffer.from(value) : readRegularFile(resolve(cwd, value));
  if (!content) throw new Error(`${value} is not a file that can be read`);
  const document = parseDocument('', content);
  if (!isTable(document)) throw new Error('it is not a JSON object');
  return document;
}

/** What the user gave through a carrier that takes only one document. */
export function givenThrough(carrier: Carrier, given: Arguments, cwd: string): Document {
  if (carrier.form === 'session') return {};
  try {
    if (carrier.form === 'variable') return parseJson(process.env[carrier.variable] ?? '{}') as Document;
    const values = valuesOf(given, carrier.flag);
    if (carrier.form === 'pairs') return values.map(readPair).reduce(replacing, {});
    const last = values.at(-1);
    return carrier.form === 'file' && last !== undefined ? readJson(last, cwd) : {};
  } catch (error) {
    const source = carrier.form === 'variable' ? carrier.variable : `the agent's ${carrier.flag}`;
    throw new Failure(`can't add to ${source}: ${plainLine(messageOf(error))}. Correct it, and start again.`);
  }
}

/** A later pair replaces an earlier one's list. */
function replacing(earlier: Document, later: Document): Document {
  const merged = { ...earlier };
  for (const [key, value] of entriesOf(later)) {
    const old = merged[key];
    merged[key] = isTable(old) && isTable(value) ? replacing(old, value) : value;
  }
  return merged;
}

function inlineToml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inlineToml).join(', ')}]`;
  if (!isTable(value)) return JSON.stringify(value).replaceAll('\x7f', '\\u007f');
  const entries = entriesOf(mergeDocuments(value));
  return `{${entries.map(([key, inner]) => `${inlineToml(key)} = ${inlineToml(inner)}`).join(', ')}}`;
}

/** `a.b=1` for each value. A table with a key that a dotted name can't hold goes whole. */
export function pairsOf(document: Document, prefix = ''): string[] {
  return entriesOf(document).flatMap(([key, value]) => {
    if (value === undefined) return [];
    const keys = isTable(value) ? Object.keys(value) : [];
    return keys.length > 0 && keys.every((inner) => BARE_KEY.test(inner))
      ? pairsOf(value as Document, `${prefix}${key}.`)
      : `${prefix}${key}=${inlineToml(value)}`;
  });
}

/** `save` writes a file that the agent can read and not change, and gives its path. */
export function carry(
  carrier: Carrier,
  document: Document,
  save: (content: string) => string,
): { words: string[]; env: Record<string, string>; session?: Document } {
  if (carrier.form === 'session') return { words: [], env: {}, session: documentWith(carrier.at, document) };
  if (carrier.form === 'variable') return { words: [], env: { [carrier.variable]: JSON.stringify(document) } };
  // A file, because any user of the machine can read arguments, and settings hold keys.
  const values =
    carrier.form === 'pairs' ? pairsOf(document) : [(carrier.prefix ?? '') + save(JSON.stringify(document))];
  return { words: values.map((value) => `${carrier.flag}=${value}`), env: {} };
}
