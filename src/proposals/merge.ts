// Merges two sides' edits to one text file, where they touch different lines.
import { diffArrays } from 'diff';
import { SMALL_FILE } from '../checkpoints/state.ts';
import { readVersion, type Version } from '../checkpoints/versions.ts';

/** Comparing takes the square of this. */
const MAX_CHANGED_LINES = 4000;

/** The base's lines from `start` up to `end` become `text`. */
interface Edit {
  start: number;
  end: number;
  text: string;
}

const linesOf = (content: Buffer): string[] => content.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];

function editsOf(base: string[], side: Buffer): Edit[] | undefined {
  const parts = diffArrays(base, linesOf(side), { maxEditLength: MAX_CHANGED_LINES });
  const edits: Edit[] = [];
  let at = 0;
  for (const { added, removed, value } of parts ?? []) {
    if ((added || removed) && edits.at(-1)?.end !== at) edits.push({ start: at, end: at, text: '' });
    if (!added) at += value.length;
    if (added) (edits.at(-1) as Edit).text += value.join('');
    if (removed) (edits.at(-1) as Edit).end = at;
  }
  return parts && edits;
}

function shareALine(first: string, second: string): boolean {
  const lines = new Set(first.split('\n'));
  return second.split('\n').some((line) => /\w/.test(line) && lines.has(line));
}

/** Undefined when the edits meet, or a side is not text. Any encoding and line ending passes through. */
export function mergeText(base: Buffer, ours: Buffer, theirs: Buffer): Buffer | undefined {
  if ([base, ours, theirs].some((content) => content.includes(0))) return undefined;
  const lines = linesOf(base);
  const [first, second] = [editsOf(lines, ours), editsOf(lines, theirs)];
  if (!first || !second) return undefined;
  const pieces: string[] = [];
  let last: Edit | undefined;
  for (const edit of [...first, ...second].sort((a, b) => a.start - b.start || a.end - b.end)) {
    if (last?.start === edit.start && last.end === edit.end && last.text === edit.text) continue;
    // What both add at one place has no order.
    if (last && (edit.start < last.end || (edit.start === last.start && edit.end === last.end))) return undefined;
    // Both may have added one line, on either side of the border between their edits.
    if (last?.end === edit.start && shareALine(last.text, edit.text)) return undefined;
    pieces.push(lines.slice(last?.end ?? 0, edit.start).join(''), edit.text);
    last = edit;
  }
  pieces.push(lines.slice(last?.end ?? 0).join(''));
  const filled = pieces.filter(Boolean);
  // One side took the last line's ending away, and the other went on after it.
  if (filled.slice(0, -1).some((piece) => !piece.endsWith('\n'))) return undefined;
  return Buffer.from(filled.join(''), 'latin1');
}

export function mergeVersions(base: Version, ours: Version, theirs: Version): Version | undefined {
  const versions = [base, ours, theirs];
  const [was, mine, proposed] = versions.map(({ state }) => state.mode);
  if (versions.some(({ state }) => state.kind !== 'file' || (state.size as number) > SMALL_FILE)) return undefined;
  if (mine !== was && proposed !== was && mine !== proposed) return undefined;
  const [a, b, c] = versions.map((version) => readVersion(version, SMALL_FILE));
  const content = a && b && c && mergeText(a, b, c);
  if (!content || content.length > SMALL_FILE) return undefined;
  const mode = mine === was ? proposed : mine;
  return { state: { ...ours.state, mode, size: content.length, hash: undefined, shared: undefined }, content };
}
