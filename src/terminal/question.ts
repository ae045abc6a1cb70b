// A question with choices. A letter or an arrow picks one, and Enter confirms it: no single key is ever an answer.
import type { Question } from '../runtime/ui.ts';
import type { Dialog } from './dialogs.ts';
import type { Input } from './input.ts';
import { dismisses, innerWidth, linesOfText, nameOf, ScrollingText, sheet } from './sheet.ts';
import { hint, type Line, widthOf, wrap } from './styled.ts';

/** A second letter within this many milliseconds makes a word, not a change of mind. */
const WORD_GAP = 1000;
const STEPS: Record<string, number> = { up: -1, left: -1, backtab: -1, down: 1, right: 1, tab: 1 };

export function questionDialog<Id extends string>(question: Question<Id>, finish: (id?: Id) => void): Dialog {
  const { title, choices } = question;
  const lines = (question.body ?? []).flatMap((line) => (typeof line === 'string' ? linesOfText(line) : [line]));
  const body = new ScrollingText(lines);
  let picked: number | undefined;
  /** Letters that picked a choice, kept in case they were the start of a word. */
  let letters: Input[] = [];
  let letterAt = 0;
  let hasTitle = false;

  /** Choices that don't fit scroll with the picked one. */
  function choiceLines(width: number, room: number): Line[] {
    const blocks = choices.map(({ key = ' ', label }, at) => {
      const rows = wrap([{ text: label, style: at === picked ? 'selected' : undefined }], width - 5);
      const start: Line = [{ text: `${at === picked ? '›' : ' '} ${key}  `, style: 'key' }];
      return rows.map((row, index): Line => [...(index === 0 ? start : [{ text: '     ' }]), ...row]);
    });
    const all = blocks.flat();
    if (all.length <= room) return all;
    const shown = Math.max(1, room - 1);
    const top = Math.min(blocks.slice(0, picked ?? 0).flat().length, all.length - shown);
    return [...all.slice(top, top + shown), [{ text: `  ${choices.length} choices in all`, style: 'yellow' }]];
  }

  function asTyping(input: Input): Input[] {
    const typing = [...letters, input];
    [picked, letters] = [undefined, []];
    return typing;
  }

  function pickByLetter(input: Input, letter: string): Input[] | undefined {
    const at = choices.findIndex(({ key }) => key === letter);
    if (at < 0 || (letters.length > 0 && performance.now() - letterAt < WORD_GAP)) return asTyping(input);
    [picked, letterAt] = [at, performance.now()];
    letters.push(input);
    return undefined;
  }

  return {
    title,
    render(size, takesKeys) {
      const width = innerWidth(size);
      // A title that the rule would cut is a part of the question, so it is given whole.
      const isCut = widthOf([{ text: title }]) > size.columns - 6;
      if (isCut !== hasTitle) body.replace(isCut ? [[{ text: title, style: 'bold' }], ...lines] : lines);
      hasTitle = isCut;
      const hints = [
        hint(body.overflows ? '←→' : '↑↓', 'or a letter picks'),
        hint('Enter', 'confirms'),
        hint('Esc', 'cancels'),
      ];
      const blank = hints.map((line) => [{ text: ' '.repeat(widthOf(line)) }]);
      return sheet(size, isCut ? 'planguard asks' : title, 'yellow', takesKeys ? hints : blank, (room) => {
        const options = choiceLines(width, room - Math.min(lines.length + 2, room >> 1));
        const text = body.render(width, Math.max(2, room - options.length - 1));
        return [...text, [], ...options].slice(-room);
      });
    },
    handle(input) {
      const name = nameOf(input);
      if (input.kind === 'paste') return asTyping(input);
      if (name === undefined || ((name !== ' ' || letters.length === 0) && body.scroll(name))) return undefined;
      if (input.kind === 'key' && input.key.text) return pickByLetter(input, name);
      const step = STEPS[name];
      if (step) picked = ((picked ?? (step > 0 ? -1 : 0)) + step + choices.length) % choices.length;
      else if (name === 'backspace') [picked, letters] = [undefined, []];
      else if (name === 'enter' && picked !== undefined) finish(choices[picked]?.id);
      else if (dismisses(name)) finish();
      return undefined;
    },
  };
}
