// The files that a plan says it will change. What it only mentions, reads or rules out is never among them.
import { type Exists, leavesAlone, type Subject, subjectOf } from './paths.ts';
import { contentOf, type Section, sectionsOn } from './sections.ts';
import { FILES, mentions, UNTOUCHED } from './vocabulary.ts';

export interface NamedFiles {
  files: string[];
  /** What the plan says it will leave alone. */
  untouched: string[];
}

/** A path with the entries that are listed below it. */
interface Entry extends Subject {
  below: Entry[];
}

const LISTINGS = /^(?:|text|txt|plain|plaintext|tree|files|diff|yaml|sh|bash|shell|markdown|md)$/;

function tableEntries([header = [], ...rows]: string[][], exists: Exists): Entry[] {
  const hasPaths = (index: number): boolean =>
    rows.some(
      (row) => subjectOf(row[index] ?? '', exists).leads && subjectOf(row[index] ?? '', exists).paths.length > 0,
    );
  const columns = [...header.keys()].filter(hasPaths);
  const column = columns.find((index) => mentions(header[index] ?? '', FILES)) ?? columns[0];
  if (column === undefined) return [];
  const answers = header.findIndex((title) =>
    /^(?:change[sd]?|modif(?:y|ied)|변경|수정|変更|修正|修改)\??$/i.test(title),
  );
  return rows.map((row) => {
    const subject = subjectOf(row[column] ?? '', exists);
    const saysNo = /^(?:no|none|없음|なし|无|❌)$/i.test(row[answers] ?? '');
    const stays = saysNo || row.some((cell, index) => index !== column && leavesAlone(cell));
    return stays ? { ...subject, paths: [], untouched: subject.paths, below: [] } : { ...subject, below: [] };
  });
}

/** A code block with a path on each line, flat or drawn as a tree. */
function listingEntries(text: string, exists: Exists): Entry[] {
  const top: Entry[] = [];
  const open: { indent: number; entry: Entry }[] = [];
  for (const line of text.split('\n')) {
    const indent = (/^(?:[\s│├└─|]|[`+]?--|[-+*~] )*/.exec(line)?.[0] ?? '').length;
    const subject = subjectOf(line.slice(indent).replace(/\s(?:#|\/\/|←|<-+)\s*/, ' — '), exists);
    if (!subject.leads || subject.paths.length + subject.untouched.length === 0) continue;
    const entry = { ...subject, below: [] };
    while ((open.at(-1)?.indent ?? -1) >= indent) open.pop();
    (open.at(-1)?.entry.below ?? top).push(entry);
    open.push({ indent, entry });
  }
  return top;
}

function proseEntries(lines: Section[], exists: Exists): Entry[] {
  const text = lines.map((line) => line.text).join(' ');
  return text
    .split(/[.;]\s+|。|,? but (?!not )/)
    .filter((clause) => !mentions(clause.replace(/\b(?:except|excluding)\b.*/, ''), UNTOUCHED))
    .map((clause) => ({ ...subjectOf(clause, exists), below: [] }));
}

function namesPaths(entry: Subject): boolean {
  return entry.paths.length + entry.untouched.length > 0;
}

function entriesOf(parts: Section[], exists: Exists): Entry[] {
  const entries = parts.flatMap((part): Entry[] => {
    if (part.kind === 'table') return tableEntries(part.rows ?? [], exists);
    if (part.kind === 'code') return LISTINGS.test(part.language ?? '') ? listingEntries(part.text, exists) : [];
    const subject = subjectOf(part.text, exists);
    if (part.kind === 'line' && (!subject.leads || subject.isProse)) return [];
    const below = entriesOf(contentOf(part), exists);
    if (namesPaths(subject)) {
      // Labels have no end, so one that names a file may be followed by the next file.
      const following = part.kind === 'item' ? [] : contentOf(part).filter((child) => child.kind === 'heading');
      return [{ ...subject, below }, ...(isFolder(subject, exists) ? [] : entriesOf(following, exists))];
    }
    return mentions(part.text, UNTOUCHED) && part.kind !== 'line' ? [] : below;
  });
  if (entries.some(namesPaths)) return entries;
  return proseEntries(
    parts.filter((part) => part.kind === 'line'),
    exists,
  );
}

function isFolder({ paths }: Subject, exists: Exists): boolean {
  return paths.length === 1 && paths.every((path) => path.endsWith('/') || exists(`${path}/`));
}

/** A folder with files listed below it stands for those files. Below a file there is only its description. */
function flatten(entries: Entry[], exists: Exists, folder = ''): NamedFiles {
  const place = (path: string): string => (path.startsWith(folder) ? path : folder + path);
  const named: NamedFiles = { files: [], untouched: [] };
  for (const entry of entries) {
    const listed = entry.below.filter((child) => child.leads && namesPaths(child));
    const [first = ''] = entry.paths;
    const inner =
      listed.length > 0 && isFolder(entry, exists)
        ? flatten(listed, exists, place(first).replace(/\/?$/, '/'))
        : { files: entry.paths.map(place), untouched: entry.untouched.map(place) };
    named.files.push(...inner.files);
    named.untouched.push(...inner.untouched);
  }
  return named;
}

export function findFiles(sections: Section[], exists: Exists): NamedFiles {
  const entries = (found: Section[]): Entry[] => found.flatMap((section) => entriesOf(contentOf(section), exists));
  let named = flatten(entries(sectionsOn('files', sections)), exists);
  if (named.files.length === 0) {
    // With no list of files, a section of changes that goes file by file is one.
    const headings = sectionsOn('steps', sections)
      .flatMap(contentOf)
      .filter((part) => part.kind === 'heading');
    const byHeading = headings.map((part) => ({ ...subjectOf(part.text, exists), below: [] }));
    const byFile = [...entries(sectionsOn('changes', sections)), ...byHeading].filter((entry) => entry.leads);
    named = flatten(byFile, exists);
  }
  const ruledOut = flatten(entries(sectionsOn('untouched', sections)), exists);
  return { files: named.files, untouched: [...named.untouched, ...ruledOut.files, ...ruledOut.untouched] };
}
