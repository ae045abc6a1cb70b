// A plan as a tree. People mark a section with a heading, a bold line, or "Label:", so each of those gets children.
import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';

export interface Part {
  kind: 'heading' | 'label' | 'item' | 'line' | 'code' | 'table';
  /** The source text: inline Markdown is left alone, because it would read `__init__.py` and globs as emphasis. */
  text: string;
  children: Part[];
  /** For an item. */
  ordered?: boolean;
  /** For code. */
  language?: string;
  /** For a table, with its header first. */
  rows?: string[][];
}

const LABEL_DEPTH = 7;
const LABEL = /^(?:\*\*[^*]+\*\*|__[^_]+__|【[^】]+】|[■◆●].+|.+[:：](?:\*\*|__)?)$/;
/** Bullets and numbers that Markdown does not know. */
const BULLET = /^(?:[•・‣▪–]\s*|([\d０-９]+[．、）]|[(（][\d０-９]+[)）]|[①-⑳])\s*)/;

/** A line break in the middle of a sentence. */
const WRAPPED = /\n *(?=[a-z]+ [^:\n]*$)/gm;

function part(kind: Part['kind'], text: string, more: Partial<Part> = {}): Part {
  return { kind, text: text.trim(), children: [], ...more };
}

function lineParts(text: string): Part[] {
  return text.split('\n').map((raw) => {
    const line = raw.trim();
    const bullet = BULLET.exec(line);
    if (bullet) return part('item', line.slice(bullet[0].length), { ordered: bullet[1] !== undefined });
    const unspacedHeading = /^#{2,6}(?=[^#\s])/.test(line);
    return unspacedHeading ? part('label', line.replace(/^#+/, '')) : part(LABEL.test(line) ? 'label' : 'line', line);
  });
}

function itemPart(item: Tokens.ListItem, ordered: boolean): Part {
  const [first, ...rest] = item.tokens.filter((token) => token.type !== 'checkbox' && token.type !== 'space');
  const box = item.task ? `[${item.checked ? 'x' : ' '}] ` : '';
  if (first?.type !== 'text' && first?.type !== 'paragraph') {
    return part('item', box, { ordered, children: nest(item.tokens) });
  }
  const [line = '', ...more] = first.raw
    .replace(/^\[[ xX]\] +/, '')
    .replace(WRAPPED, ' ')
    .split('\n');
  const continued: Token = { type: 'paragraph', raw: more.join('\n') };
  return part('item', box + line, { ordered, children: nest([continued, ...rest]) });
}

function partsOf(token: MarkedToken): Part[] {
  switch (token.type) {
    case 'heading':
      // A rule right under a paragraph makes a heading of all its lines.
      return token.text.includes('\n') ? lineParts(token.text) : [part('heading', token.text)];
    case 'list':
      return token.items.map((item) => itemPart(item, token.ordered));
    case 'code':
      return [{ ...part('code', ''), text: token.text, language: token.lang?.toLowerCase().split(/\s/)[0] ?? '' }];
    case 'table':
      return [part('table', '', { rows: [token.header, ...token.rows].map((row) => row.map((cell) => cell.text)) })];
    case 'blockquote':
      return nest(token.tokens);
    case 'paragraph':
    case 'text':
      return lineParts(token.raw).filter((line) => line.text !== '');
    case 'html': {
      const summary = /<summary>([^\n]*?)<\/summary>/.exec(token.raw)?.[1];
      return summary ? [part('label', summary.replace(/<\/?\w+>/g, ''))] : [];
    }
    default:
      return [];
  }
}

function nest(tokens: Token[]): Part[] {
  const root = part('line', '');
  const open = [{ depth: 0, part: root }];
  const closeTo = (depth: number): void => {
    while ((open.at(-1)?.depth ?? 0) >= depth) open.pop();
  };
  for (const token of tokens as MarkedToken[]) {
    if (token.type === 'hr') closeTo(LABEL_DEPTH);
    for (const child of partsOf(token)) {
      const isHeading = child.kind === 'heading' && token.type === 'heading';
      const depth = isHeading ? token.depth : child.kind === 'label' ? LABEL_DEPTH : undefined;
      if (depth) closeTo(depth);
      open.at(-1)?.part.children.push(child);
      if (depth) open.push({ depth, part: child });
    }
  }
  return root.children;
}

export function outline(text: string): Part[] {
  const [matter = '', keys = ''] = /^\s*---\n((?:[\w-]+:.*\n)(?:.*\n)*?)---\n/.exec(text) ?? [];
  const blocks = (source: string): Part[] => nest(new Lexer({ gfm: true }).blockTokens(source, []));
  // Front matter reads well enough as Markdown, once each key starts a paragraph.
  return [...blocks(keys.replace(/^(?=[\w-]+:)/gm, '\n')), ...blocks(text.slice(matter.length))];
}

/** A line without its checkbox, bold marks and leading symbols. Code spans stay as they are. */
export function undecorated(text: string): string {
  return text
    .replace(/^\[[ xX]\]\s*/, '')
    .replace(/(`[^`]*`)|(?<![/*\w])\*\*(?![/*\s])((?:[^*`]|`[^`]*`)+)\*\*(?![/*])/g, '$1$2')
    .replace(/^__([^_]+)__(?=$|[\s:])/, '$1')
    .replace(/^(?:[\p{Extended_Pictographic}■◆●]\ufe0f?\s*)+/u, '')
    .trim();
}
