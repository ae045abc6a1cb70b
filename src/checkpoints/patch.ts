// Changes as a patch in git's format. All text here is latin1, one character a byte, so that any content survives.
import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';
import { structuredPatch } from 'diff';
import { encodeName } from '../linux/names.ts';
import { gitFolderOf } from './coverage.ts';
import { type FileChange, readVersion, type Version } from './versions.ts';

/** A larger file is only named. */
const LARGEST_FILE = 64 << 20;
/** After this long the search for a short patch ends, and the file is replaced whole. */
const PATIENCE = 2000;
const BASE85 = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~';
const NO_NEWLINE = '\\ No newline at end of file';

export interface FilePatch {
  path: string;
  header: string[];
  /** Hunks; empty for a binary file. */
  lines: string[];
  binary?: { from: number; to: number; encode(): string[] };
}

interface Side {
  mode: string;
  size: number;
  /** Undefined when it is too large, or was not saved. */
  content: Buffer | undefined;
}

function sideOf(version: Version): Side | undefined {
  const { kind, mode = 0, size = 0, target = '' } = version.state;
  if (kind === 'link') return { mode: '120000', size, content: encodeName(target) };
  if (kind !== 'file') return undefined;
  return { mode: mode & 0o100 ? '100755' : '100644', size, content: readVersion(version, LARGEST_FILE) };
}

function quoted(path: string): string {
  const bytes = encodeName(path).toString('latin1');
  const escaped = bytes.replace(/[^ -~]|["\\]/g, (found) =>
    '"\\'.includes(found) ? `\\${found}` : `\\${found.charCodeAt(0).toString(8).padStart(3, '0')}`,
  );
  return escaped === bytes ? bytes : `"${escaped}"`;
}

function objectId(side: Side | undefined): string {
  if (!side?.content) return '0'.repeat(40);
  return createHash('sha1').update(`blob ${side.content.length}\0`).update(side.content).digest('hex');
}

function literalBlock(content: Buffer): string[] {
  const packed = deflateSync(content);
  const lines = [`literal ${content.length}`];
  for (let at = 0; at < packed.length; at += 52) {
    const length = Math.min(52, packed.length - at);
    const chunk = Buffer.concat([packed.subarray(at, at + length)], Math.ceil(length / 4) * 4);
    let line = BASE85[9 + length] as string;
    for (let word = 0; word < chunk.length; word += 4) {
      const value = chunk.readUInt32BE(word);
      for (let place = 4; place >= 0; place--) line += BASE85[Math.floor(value / 85 ** place) % 85];
    }
    lines.push(line);
  }
  return [...lines, ''];
}

function wholeSide(sign: string, text: string): { range: string; lines: string[] } {
  const lines = text.split('\n').map((line) => sign + line);
  const isEnded = lines.at(-1) === sign;
  if (isEnded) lines.pop();
  return {
    range: `${sign}${lines.length > 0 ? 1 : 0},${lines.length}`,
    lines: isEnded ? lines : [...lines, NO_NEWLINE],
  };
}

function hunks(before: string, after: string): string[] {
  const found = before && after && structuredPatch('', '', before, after, '', '', { context: 3, timeout: PATIENCE });
  if (found) {
    return found.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
      ...lines,
    ]);
  }
  const [old, now] = [wholeSide('-', before), wholeSide('+', after)];
  return before === after ? [] : [`@@ ${old.range} ${now.range} @@`, ...old.lines, ...now.lines];
}

function patchBetween(path: string, old: Side | undefined, now: Side | undefined): FilePatch[] {
  const [a, b] = [quoted(`a/${path}`), quoted(`b/${path}`)];
  const header = [`diff --git ${a} ${b}`];
  if (!old && now) header.push(`new file mode ${now.mode}`);
  else if (old && !now) header.push(`deleted file mode ${old.mode}`);
  else if (old?.mode !== now?.mode) header.push(`old mode ${old?.mode}`, `new mode ${now?.mode}`);
  const [before, after] = [old, now].map((side) => (side ? side.content : Buffer.alloc(0)));
  const [from, to] = [old ? a : '/dev/null', now ? b : '/dev/null'];
  const sizes = { from: old?.size ?? 0, to: now?.size ?? 0 };
  if (!before || !after) {
    return [{ path, header, lines: [], binary: { ...sizes, encode: () => [`Binary files ${from} and ${to} differ`] } }];
  }
  if (before.equals(after)) return header.length > 1 ? [{ path, header, lines: [] }] : [];
  header.push(`index ${objectId(old)}..${objectId(now)}${header.length === 1 ? ` ${now?.mode}` : ''}`);
  if (before.includes(0) || after.includes(0)) {
    const encode = () => ['GIT binary patch', ...literalBlock(after), ...literalBlock(before)];
    return [{ path, header, lines: [], binary: { ...sizes, encode } }];
  }
  const ending = (name: string) => (name.includes(' ') ? `${name}\t` : name);
  header.push(`--- ${ending(from)}`, `+++ ${ending(to)}`);
  return [{ path, header, lines: hunks(before.toString('latin1'), after.toString('latin1')) }];
}

/** git knows no folders, FIFOs or modes beyond "executable", so a change to those alone has no patch. */
export function* patchesOf(files: FileChange[]): Generator<FilePatch> {
  for (const { path, old, now } of files) {
    if (gitFolderOf(path) !== undefined) continue;
    const [before, after] = [sideOf(old), sideOf(now)];
    if (before && after && old.state.kind !== now.state.kind) {
      yield* patchBetween(path, before, undefined);
      yield* patchBetween(path, undefined, after);
    } else if (before || after) yield* patchBetween(path, before, after);
  }
}

export function patchBytes({ header, lines, binary }: FilePatch): Buffer {
  return Buffer.from(`${header.concat(binary?.encode() ?? lines).join('\n')}\n`, 'latin1');
}
