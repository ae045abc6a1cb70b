// The part of a settings file that runs code.
import { canonical, entriesOf, isTable, parseDocument, select } from './documents.ts';

/** The JSON of each value, by its dotted key. */
export type CodeEntries = Map<string, string>;

const UNREADABLE = '(content that does not parse)';
const NOTHING = ['{}', '[]', 'null', '""'];

export function codeEntriesOf(path: string, content: Buffer | undefined, keys: string[]): CodeEntries {
  const entries: CodeEntries = new Map();
  const add = (names: string[], value: unknown) => {
    const text = canonical(value);
    const name = names.map((one) => (/^[\w-]+$/.test(one) ? one : JSON.stringify(one))).join('.');
    if (!NOTHING.includes(text)) entries.set(name, text);
  };
  try {
    const document = content && parseDocument(path, content);
    for (const { keys: names, value } of keys.flatMap((key) => select(document, key))) {
      // One server or one event at a time, so that the question names only what changed.
      if (!isTable(value)) add(names, value);
      else for (const [name, inner] of entriesOf(value)) add([...names, name], inner);
    }
  } catch {
    // The agent's parser may make more of it than ours.
    entries.set(UNREADABLE, content?.toString('latin1') ?? '');
  }
  return entries;
}

export function additions(before: CodeEntries, after: CodeEntries): [string, string][] {
  return [...after].filter(([key, value]) => before.get(key) !== value);
}

export function removals(before: CodeEntries, after: CodeEntries): string[] {
  // Agents replace a broken file with a clean one.
  return [...before.keys()].filter((key) => !after.has(key) && key !== UNREADABLE);
}

/** The words that could be paths of scripts. */
export function pathWords(entries: CodeEntries): string[] {
  const words = [...entries.values()].flatMap((text) => text.replace(/\\"|'/g, '').split(/[\s",;|&<>()[\]=]+/));
  return words.filter((word) => word.includes('/') && !word.includes('://'));
}
