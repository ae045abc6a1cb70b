// What the agent has switched on in the user's terminal, so that planguard can switch it off and on again.
import type { Sequence } from './scanner.ts';

export const MODE = { origin: 6, wrap: 7, cursor: 25, paste: 2004, frame: 2026 };
export const ALTERNATE_SCREENS: number[] = [47, 1047, 1049];
const ON_BY_DEFAULT = [MODE.wrap, MODE.cursor];
/** Cursor keys, reverse video, the keypad, the mouse and its encodings, focus, and reports of theme and size. */
const INPUT_AND_VIDEO = [1, 5, 9, 66, 1000, 1001, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2031, 2048];
const TRACKED = new Set([...INPUT_AND_VIDEO, ...Object.values(MODE)]);
const MAX_KEYBOARD_DEPTH = 32;
/** Programs switch these with every frame. They change no cell. */
const FRAME_MODES: number[] = [MODE.cursor, MODE.frame];

export function setMode(mode: number, on: boolean): string {
  return `\x1b[?${mode}${on ? 'h' : 'l'}`;
}

export function isPartOfFrame({ name, parameters }: Sequence): boolean {
  return parameters.length === 1 && FRAME_MODES.includes(parameters[0] as number) && (name === '[?h' || name === '[?l');
}

export class TerminalModes {
  /** The mode by which the agent entered the alternate screen. */
  alternate: number | undefined;
  /** The modes that differ from their default, in the order in which they were set. */
  private readonly changed = new Set<number>();
  /** Other settings that differ from their default: what switches each off, and what switched it on. */
  private readonly settings = new Map<string, string>();
  /** kitty's stacks of keyboard flags, one for each screen. The first entry is what was there before. */
  private keyboard = { normal: [0], alternate: [0] };

  isOn(mode: number): boolean {
    return this.changed.has(mode) !== ON_BY_DEFAULT.includes(mode);
  }

  track({ text, name, parameters }: Sequence): void {
    const [first = 0, second = 0] = parameters;
    const flags = this.alternate ? this.keyboard.alternate : this.keyboard.normal;
    switch (name) {
      case '[?h':
      case '[?l':
        for (const mode of parameters) this.switch(mode, name === '[?h');
        return;
      case '[h':
      case '[l':
        if (parameters.includes(4)) this.set('\x1b[4l', name === '[h' && '\x1b[4h');
        return;
      case '=':
      case '>':
        this.set('\x1b>', name === '=' && text);
        return;
      case '(0':
      case '(B':
        this.set('\x1b(B', name === '(0' && text);
        return;
      case '[ q':
        this.set('\x1b[0 q', first > 0 && text);
        return;
      case '[>m':
        if (first === 4) this.set('\x1b[>4m', second > 0 && text);
        return;
      case '[>u':
        if (flags.length < MAX_KEYBOARD_DEPTH) flags.push(first);
        return;
      case '[<u':
        flags.length = Math.max(1, flags.length - (first || 1));
        return;
      case '[=u': {
        const old = flags.pop() as number;
        flags.push(second === 2 ? old | first : second === 3 ? old & ~first : first);
        return;
      }
      case '[!p':
        for (const mode of [1, MODE.origin, MODE.wrap, MODE.cursor]) this.changed.delete(mode);
        for (const off of ['\x1b[4l', '\x1b>', '\x1b(B']) this.settings.delete(off);
        return;
      case 'c':
        this.changed.clear();
        this.settings.clear();
        this.keyboard = { normal: [0], alternate: [0] };
        this.alternate = undefined;
    }
  }

  /** Runs planguard's own drawing with the settings that it relies on, and puts the agent's back. Moves the cursor. */
  aroundDrawing(drawing: string): string {
    const origin = (on: boolean): string => (this.isOn(MODE.origin) ? setMode(MODE.origin, on) : '');
    const before = `${origin(false)}${setMode(MODE.wrap, false)}\x1b(B\x0f\x1b[0m`;
    const after = `\x1b[0m${this.settings.get('\x1b(B') ?? ''}${setMode(MODE.wrap, this.isOn(MODE.wrap))}${origin(true)}`;
    return before + drawing + after;
  }

  /** Gives back a terminal as a shell expects it. What changes with every frame is always included. */
  leave(): string {
    const modes = [...this.changed].filter((mode) => !FRAME_MODES.includes(mode));
    const inPlace = (mode: number): string =>
      mode === MODE.origin ? `\x1b7${setMode(mode, false)}\x1b8` : setMode(mode, ON_BY_DEFAULT.includes(mode));
    return [
      setMode(MODE.frame, false),
      this.alternate ? popKeyboard(this.keyboard.alternate) + setMode(this.alternate, false) : '',
      popKeyboard(this.keyboard.normal),
      ...modes.map(inPlace),
      ...this.settings.keys(),
      `\x0f\x1b[0m${setMode(MODE.cursor, true)}`,
    ].join('');
  }

  /** Undoes `leave`. */
  enter(): string {
    this.changed.delete(MODE.frame);
    return [
      pushKeyboard(this.keyboard.normal),
      this.alternate ? setMode(this.alternate, true) + pushKeyboard(this.keyboard.alternate) : '',
      ...[...this.changed].map((mode) => setMode(mode, this.isOn(mode))),
      ...this.settings.values(),
    ].join('');
  }

  /** Ends a frame that the agent began and did not finish in time. */
  endFrame(): string {
    return this.changed.delete(MODE.frame) ? setMode(MODE.frame, false) : '';
  }

  private switch(mode: number, on: boolean): void {
    if (ALTERNATE_SCREENS.includes(mode)) this.alternate = on ? mode : undefined;
    this.changed.delete(mode);
    if (TRACKED.has(mode) && on !== ON_BY_DEFAULT.includes(mode)) this.changed.add(mode);
  }

  private set(off: string, on: string | false): void {
    if (on) this.settings.set(off, on);
    else this.settings.delete(off);
  }
}

function popKeyboard([base, ...pushed]: number[]): string {
  return (pushed.length > 0 ? `\x1b[<${pushed.length}u` : '') + (base ? '\x1b[=0u' : '');
}

function pushKeyboard([base, ...pushed]: number[]): string {
  return (base ? `\x1b[=${base}u` : '') + pushed.map((flags) => `\x1b[>${flags}u`).join('');
}
