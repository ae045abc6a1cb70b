// A patch for people to read: what the run wrote stays text, whatever it holds.
import { counted } from '../audit/describe.ts';
import { painter } from '../audit/table.ts';
import { decodeName } from '../linux/names.ts';
import { plainLine, plainText } from '../text/plain.ts';
import type { FilePatch } from './patch.ts';

const STYLES = { '+': 'green', '-': 'red', '@': 'cyan' } as const;
const WIDEST_BAR = 40;

export function patchText({ header, lines, binary }: FilePatch, colour: boolean): string {
  const paint = painter(colour);
  const body = lines.map((line) => {
    const text = plainText(decodeName(Buffer.from(line, 'latin1')));
    const style = STYLES[line[0] as keyof typeof STYLES];
    return style ? paint(style, text) : text;
  });
  if (binary) body.push(`Binary file, ${binary.from} -> ${binary.to} bytes`);
  const shown = header.filter((line) => !line.startsWith('index ')).map((line) => paint('bold', line));
  return `${shown.concat(body).join('\n')}\n`;
}

export function statText(patches: Iterable<FilePatch>, colour: boolean): string {
  const paint = painter(colour);
  const rows = Array.from(patches, ({ path, lines, binary }) => {
    const [added, removed] = ['+', '-'].map((sign) => lines.filter((line) => line[0] === sign).length) as [
      number,
      number,
    ];
    return { name: plainLine(path), added, removed, sizes: binary && `Bin ${binary.from} -> ${binary.to} bytes` };
  });
  if (rows.length === 0) return '';
  const widest = rows.reduce((most, { name }) => Math.max(most, Math.min(name.length, 60)), 0);
  const most = rows.reduce((found, { added, removed }) => Math.max(found, added + removed), 0);
  const bar = (sign: string, lines: number) => sign.repeat(Math.ceil(lines * Math.min(1, WIDEST_BAR / most)) || 0);
  const table = rows.map(({ name, added, removed, sizes }) => {
    const total = `${added + removed}`.padStart(`${most}`.length);
    const graph = `${total} ${paint('green', bar('+', added))}${paint('red', bar('-', removed))}`;
    return ` ${name.padEnd(widest)} | ${sizes ?? graph.trimEnd()}\n`;
  });
  const sum = (key: 'added' | 'removed') => rows.reduce((total, row) => total + row[key], 0);
  const totals = `${counted(sum('added'), 'insertion')}(+), ${counted(sum('removed'), 'deletion')}(-)`;
  return `${table.join('')} ${counted(rows.length, 'file')} changed, ${totals}\n`;
}
