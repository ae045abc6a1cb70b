// A line to type, and text to read.
import { messageOf } from '../runtime/failure.ts';
import type { StyledLine } from '../runtime/ui.ts';
import type { Dialog } from './dialogs.ts';
import { dismisses, innerWidth, linesOfText, nameOf, ScrollingText, sheet } from './sheet.ts';
import { hint, wrap } from './styled.ts';

const MAX_TYPED = 64 * 1024;

export function lineDialog(title: string, body: string[], finish: (text?: string) => void): Dialog {
  const decoder = new TextDecoder();
  let [before, after] = [[] as string[], [] as string[]];

  function insert(text: string): void {
    before = [...before, ...text].slice(0, MAX_TYPED);
  }

  function edit(name: string): void {
    if (name === 'backspace') before.pop();
    else if (name === 'delete') after.shift();
    else if (name === 'left') after.unshift(...before.splice(-1));
    else if (name === 'right') before.push(...after.splice(0, 1));
    else if (name === 'home' || name === 'ctrl+a') [before, after] = [[], [...before, ...after]];
    else if (name === 'end' || name === 'ctrl+e') [before, after] = [[...before, ...after], []];
    else if (name === 'ctrl+u') before = [];
    else if (name === 'ctrl+k') after = [];
    else if (name === 'ctrl+w')
      before = before.slice(0, before.findLastIndex((one, at) => one === ' ' && at < before.length - 1) + 1);
  }

  return {
    title,
    render(size) {
      const width = innerWidth(size);
      return sheet(size, title, 'cyan', [hint('Enter', 'sends'), hint('Esc', 'cancels')], (room) => {
        const intro = body.flatMap(linesOfText).flatMap((line) => wrap(line, width));
        // Only what can be near the cursor is laid out.
        const typed = wrap(
          [
            { text: '› ', style: 'key' },
            { text: before.slice(-width * room).join('') },
            { text: after[0] && after[0] !== ' ' ? after[0] : '\xa0', style: 'selected' },
            { text: after.slice(1, width * 2).join('') },
          ],
          width,
        );
        return [...intro, [], ...typed].slice(-room);
      });
    },
    handle(input) {
      const name = nameOf(input);
      if (input.kind === 'paste') {
        const pasted = decoder.decode(input.bytes, { stream: true });
        insert(pasted.replace(/\x1b\[20[01]~/g, '').replace(/[\0-\x1f]+/g, ' '));
      } else if (input.kind === 'key' && input.key.text) insert(input.key.text);
      else if (name === 'enter') finish([...before, ...after].join('').trim());
      else if (dismisses(name)) finish();
      else if (name) edit(name);
      return undefined;
    },
  };
}

export function readerDialog(
  title: string,
  source: string | StyledLine[] | AsyncIterable<string>,
  closed: AbortSignal,
  redraw: () => void,
  finish: () => void,
): Dialog {
  const text = new ScrollingText(Array.isArray(source) ? source : []);
  let received = typeof source === 'string' ? source : '';
  let shown: string | undefined;
  let arriving = typeof source !== 'string' && !Array.isArray(source);

  async function receive(pieces: AsyncIterable<string>): Promise<void> {
    try {
      for await (const piece of pieces) {
        if (closed.aborted) return;
        received += piece;
        redraw();
      }
    } catch (error) {
      received += `\n${messageOf(error)}`;
    }
    arriving = false;
    redraw();
  }
  if (arriving) void receive(source as AsyncIterable<string>);

  return {
    title,
    render(size) {
      const current = arriving ? `${received}…` : received.trimEnd();
      if (current !== shown && !Array.isArray(source)) text.replace(linesOfText(current));
      shown = current;
      const hints = [hint('↑↓ PgUp PgDn', 'scroll'), hint('Esc', 'closes')];
      return sheet(size, title, 'cyan', hints, (room) => text.render(innerWidth(size), room));
    },
    handle(input) {
      const name = nameOf(input);
      if (!text.scroll(name) && (dismisses(name) || name === 'q' || name === 'enter')) finish();
      return undefined;
    },
  };
}
