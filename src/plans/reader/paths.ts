// Finds the paths that one line of a plan is about, and not those that it merely mentions.
import { startsWithProgram } from './commands.ts';
import { undecorated } from './outline.ts';
import { ACTIONS, amountsTo, FILES, FILLER, hasOnly, mentions, REFERENCE, TESTS, UNTOUCHED } from './vocabulary.ts';

/** Whether the workspace has an entry of this name. It settles words such as `src` and `bin/run`. */
export type Exists = (path: string) => boolean;

export interface Subject {
  paths: string[];
  /** Paths that the line says stay as they are. */
  untouched: string[];
  /** Nothing but a verb stands before the first path. */
  leads: boolean;
  /** The path only opens a sentence. */
  isProse?: boolean;
}

interface Mention {
  path: string;
  start: number;
  end: number;
}

const WORD =
  /`{1,3}([^`]+)`{1,3}|"([^"]+)"|\b[a-z]{3,8}:\/\/\S+|(?:\{[^\s{}]*\}|\([^\s()]*\)(?=\/)|[^\s`",;:()<>|=→—、，。：；（）「」])+(?::\d[\d:-]*)?/g;
const LINK = /(?<![\w/\]])\[([^[\]]+)\]\(((?:[^()\s]|\([^()\s]*\))+)\)/g;
const BARE_NAMES = /^(?:[A-Z][a-z]+file|LICEN[CS]E|README|CHANGELOG|NOTICE|CODEOWNERS|BUILD|justfile)$/;
const EXTENSION = /(?:^|[^.])\.(?:[a-z][a-z\d_-]{0,13}|[A-Z]{1,4}|\{[\w,.]+\})$/;
const NOT_PATHS = /^(?:e\.g|i\.e|n\/a|and\/or|(?:node|next|vue|nuxt)\.js)$/i;
const REMARK = /[(（][^()（）]*[)）]/g;
const JOINS = /^(?:[\s,、，;&+/・]|<br\s*\/?>|and|y|et|und|e|и|및|와|과|と|和|→|⇒|=>|-+>)*$/i;
const KEEPS = /^(?:leave|keep) \S+ (?:alone|intact|as it is)/i;
const RENAMES = /\b(?:renam|mov|split)/i;

function cleanPath(word: string, quoted: boolean): string {
  const bare = word
    .replace(/^['“‘[](?=[^\]]*\]?$)|(?<=\.\w{1,14})['”’\]]+$|(?<=[^./])[.!?]$/g, '')
    .replace(/^([*_])([^*_/.\\].*[^*_/\\])\1$/, '$2')
    .replace(/\\([_*[\]])/g, '$1')
    // Korean and Japanese put a particle right after a name.
    .replace(/(?<=\.[a-z\d]{1,14})[\p{sc=Hangul}\p{sc=Hiragana}\p{sc=Han}].*$/u, '');
  return (quoted ? word.trim() : bare)
    .replace(/(?::L?\d[\d:,L–-]*|#L\d[\dL-]*|::[\w:]+)$/, '')
    .replace(/^file:\/\//, '')
    .replace(/^@(?=.*\.\w+$)/, '')
    .replaceAll('\\', '/');
}

function isPath(path: string, quoted: boolean, alone: boolean, exists: Exists): boolean {
  if (path === '' || /:\/\/|[<>|$=;"]|\(\)|^-|^[./]+$|\.\.\.|…/.test(path)) return false;
  if (/\s/.test(path)) return exists(path) || (EXTENSION.test(path) && !/\s-/.test(path) && !startsWithProgram(path));
  if (NOT_PATHS.test(path)) return quoted && (alone || exists(path));
  if (EXTENSION.test(path) || BARE_NAMES.test(path) || path.endsWith('/') || /\/\*|\*\//.test(path)) return true;
  if (path.includes('/')) return quoted || alone;
  return (quoted || alone) && (exists(path) || (quoted && alone && /^\*+$/.test(path)));
}

function mentionsIn(text: string, exists: Exists): Mention[] {
  return [...text.matchAll(WORD)].flatMap((match) => {
    const span = match[1] ?? match[2];
    const [start, end] = [match.index, match.index + match[0].length];
    const path = cleanPath(span ?? match[0], span !== undefined);
    const alone =
      /(?:^|[,:：]\s*)$/.test(text.slice(Math.max(0, start - 4), start)) &&
      /^\s*(?:$|[-–—:：(（,#])/.test(text.slice(end, end + 4));
    return isPath(path, span !== undefined, alone, exists) ? [{ path, start, end }] : [];
  });
}

/** Whether a remark on a file, such as "(no changes)" or "for reference", takes it out of the scope. */
export function leavesAlone(remark: string): boolean {
  const clauses = remark.split(/[,;.()（）、。—–:：]| - /).filter((clause) => /\p{L}/u.test(clause));
  const [first = ''] = clauses;
  if (/^\s*see\b/i.test(first)) return false;
  if (amountsTo(first, UNTOUCHED, REFERENCE, FILES) || amountsTo(first, REFERENCE, FILES)) return true;
  // "has the helper (read only)", but not "add a flag, no changes to the API".
  const saysSo = (clause: string): boolean =>
    amountsTo(clause, UNTOUCHED) || /^\s*(?:read[ -]only|(?:for )?reference(?: only)?)\s*$/i.test(clause);
  return !mentions(first, ACTIONS) && clauses.some(saysSo);
}

function withoutLinks(text: string, exists: Exists): string {
  return text.replace(LINK, (_link, label: string, target: string) => {
    const [named] = mentionsIn(label, exists);
    const path = target.replace(/^file:\/\//, '').replace(/#.*/, '');
    return named && (path.includes('://') || !path.endsWith(`/${named.path}`) || path.startsWith('..'))
      ? label
      : `\`${path}\``;
  });
}

/** The first path of a line, with those joined to it: "`a`, `b` and `c`", "`old` → `new`". */
export function subjectOf(line: string, exists: Exists): Subject {
  const text = withoutLinks(undecorated(line).replace(/~~[^~]+~~/g, ''), exists).replace(/^\[(.*,.*)\]$/, '$1');
  const found = mentionsIn(text, exists);
  const subject: Subject = { paths: [], untouched: [], leads: false };
  const before = text.slice(0, found[0]?.start);
  const isExcluded = mentions(before, UNTOUCHED) || /^(?:not|never|avoid|skip)\b/i.test(before) || KEEPS.test(text);
  if (!isExcluded && mentions(before, REFERENCE) && !mentions(before, ACTIONS)) return subject;
  subject.leads = /^\W*[AMDR]\W*$/.test(before) || hasOnly(before, ACTIONS, FILES, TESTS, FILLER);
  const joined: Mention[] = [];
  for (const mention of found) {
    const last = joined.at(-1);
    if (last && mention.start < last.end) continue;
    const gap = text.slice(last?.end, mention.start);
    const inRemark = /[(（][^)）]*$/.test(gap);
    const isTarget = /^\s*(?:to|into|as)\s*$/.test(gap)
      ? RENAMES.test(before)
      : /^\W*(?:renamed?|moved?) (?:to|from)\s*$/i.test(gap);
    if (!last || isTarget || (!inRemark && JOINS.test(gap.replace(REMARK, '')))) joined.push(mention);
    else if (!inRemark) break;
  }
  const after = text.slice(joined.at(-1)?.end);
  subject.isProse = before === '' && /^ [a-z]/.test(after);
  const isLastRemark = joined.length > 1 && /^\s*[(（]/.test(after);
  joined.forEach((mention, index) => {
    const remark = text.slice(mention.end, joined[index + 1]?.start);
    const stays = isExcluded || leavesAlone(remark) || (!isLastRemark && leavesAlone(after));
    (stays ? subject.untouched : subject.paths).push(mention.path);
  });
  const exception = /\b(?:except|excluding|but not)\b(?: for)?(.*)/i.exec(after)?.[1];
  if (exception) subject.untouched.push(...mentionsIn(exception, exists).map((mention) => mention.path));
  return subject;
}
