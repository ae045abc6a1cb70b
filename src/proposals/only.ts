// `--only PATH[:FROM-TO]`: which files edit mode may write, and which of their lines a proposal may change.
import { existsSync, statSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { readEntry } from '../checkpoints/tree.ts';
import { escapeGlob } from '../policy/globs.ts';
import { isWithin } from '../policy/paths.ts';
import { Failure } from '../runtime/failure.ts';
import { resolveExisting } from '../runtime/places.ts';
import { plainLine } from '../text/plain.ts';
import type { FixedLines } from './proposal.ts';

export const LARGEST_WITH_RANGE = 64 << 20;

type Range = [from: number, to: number];

export interface Only {
  /** Relative to the workspace. */
  globs: string[];
  fixed: FixedLines[];
}

function refuse(given: string, problem: string): never {
  throw new Failure(`--only ${plainLine(given)}: ${problem}`);
}

function locate(given: string, path: string, workspace: string): string {
  const place = resolveExisting(path);
  if (isWithin(place, workspace)) return relative(workspace, place);
  return refuse(
    given,
    `that is outside the workspace ${plainLine(workspace)}. Name a file in it, or give --workspace.`,
  );
}

/** The part that exists is taken as it is written, so `app/[id]/*.tsx` means what it seems to. */
function toGlob(given: string, cwd: string, workspace: string): string {
  if (given.trim() === '' || given.startsWith('!')) refuse(given, 'name a file, a folder or a glob to allow.');
  const path = resolve(cwd, given);
  let existing = path;
  while (!existsSync(existing)) existing = dirname(existing);
  const isFolder = given.endsWith('/') || (existing === path && statSync(path).isDirectory());
  const parts = [escapeGlob(locate(given, existing, workspace)), relative(existing, path), isFolder ? '**' : ''];
  return parts.filter(Boolean).join('/');
}

function fixLines(path: string, ranges: Range[], content: Buffer): FixedLines {
  const starts = [0];
  for (let at = content.indexOf(10); at >= 0; at = content.indexOf(10, at + 1)) starts.push(at + 1);
  if (starts.at(-1) !== content.length) starts.push(content.length);
  const merged: Range[] = [];
  for (const [from, to] of ranges.sort((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (to >= starts.length)
      refuse(`${path}:${from}-${to}`, `the file ends at line ${starts.length - 1}. Give lines that it has.`);
    if (last && from <= last[1] + 1) last[1] = Math.max(last[1], to);
    else merged.push([from, to]);
  }
  const ends = [...merged.map(([from]) => starts[from - 1]), content.length];
  const parts = [0, ...merged.map(([, to]) => starts[to])].map((start, index) =>
    content.toString('base64', start, ends[index]),
  );
  return { path, label: merged.map((range) => range.join('-')).join(', '), parts };
}

export function parseOnly(options: string[], cwd: string, workspace: string): Only {
  const globs: string[] = [];
  const ranges = new Map<string, Range[]>();
  for (const given of options) {
    const [, file, lines] = (!existsSync(resolve(cwd, given)) && /^(.+):([\d\s,–-]*)$/s.exec(given)) || [];
    if (file === undefined || lines === undefined) {
      globs.push(toGlob(given, cwd, workspace));
      continue;
    }
    const [, from, to = from] = /^(\d+)(?:-(\d+))?$/.exec(lines) ?? [];
    const range: Range = [Number(from), Number(to)];
    if (!(range[0] >= 1 && range[0] <= range[1]))
      refuse(given, 'give the lines as FROM-TO, counted from 1, such as :10-20.');
    const path = locate(given, resolve(cwd, file), workspace);
    ranges.set(path, [...(ranges.get(path) ?? []), range]);
  }
  const fixed = [...ranges].map(([path, list]) => {
    const content = readEntry(workspace, path, LARGEST_WITH_RANGE);
    return fixLines(
      path,
      list,
      content ?? refuse(path, 'a range of lines needs one file that exists, of at most 64 MiB.'),
    );
  });
  return { globs: [...globs, ...fixed.map(({ path }) => escapeGlob(path))], fixed };
}

/** Whether every fixed part is still there, in order, each starting on a line of its own. */
export function keepsFixedLines({ parts }: FixedLines, content: Buffer): boolean {
  const [first, ...middle] = parts.map((part) => Buffer.from(part, 'base64')) as [Buffer, ...Buffer[]];
  const last = middle.pop() as Buffer;
  const startsLine = (at: number) => at === 0 || content[at - 1] === 10;
  if (!content.subarray(0, first.length).equals(first)) return false;
  let at = first.length;
  for (const part of middle) {
    at = content.indexOf(part, at);
    while (at >= 0 && !startsLine(at)) at = content.indexOf(part, at + 1);
    if (at < 0) return false;
    at += part.length;
  }
  const tail = content.length - last.length;
  return tail >= at && content.subarray(tail).equals(last) && (last.length === 0 || startsLine(tail));
}
