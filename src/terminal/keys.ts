// Keys as terminals send them, in the legacy, kitty and modifyOtherKeys encodings.
import { type Binding, CTRL, SHIFT } from '../text/keys.ts';

const LOCKS = 64 | 128;

export interface Key {
  /** The character on the key, or a name such as `enter`, `up` or `f5`. */
  name: string;
  /** The same key with Shift, and in the standard layout, where the terminal says. */
  aliases: string[];
  modifiers: number;
  event: 'press' | 'repeat' | 'release';
  /** What it types, if anything. */
  text?: string;
}

const BY_CODE: Record<number, string> = { 8: 'backspace', 9: 'tab', 13: 'enter', 27: 'escape', 127: 'backspace' };
const KITTY_KEYPAD_ENTER = 57414;
// biome-ignore format: a table
const BY_LETTER: Record<string, string> = {
  A: 'up', B: 'down', C: 'right', D: 'left', F: 'end', H: 'home', P: 'f1', Q: 'f2', R: 'f3', S: 'f4', Z: 'backtab',
};
// biome-ignore format: a table
const BY_NUMBER: Record<string, string> = {
  1: 'home', 2: 'insert', 3: 'delete', 4: 'end', 5: 'pageup', 6: 'pagedown', 7: 'home', 8: 'end', 11: 'f1', 12: 'f2',
  13: 'f3', 14: 'f4', 15: 'f5', 17: 'f6', 18: 'f7', 19: 'f8', 20: 'f9', 21: 'f10', 23: 'f11', 24: 'f12',
};
/** With Ctrl, these keys send the control character of their shifted sign. */
const UNSHIFTED: Record<string, string> = { '^': '6', _: '-', '@': '2' };

function press(name: string, modifiers = 0, text?: string): Key {
  return { name, aliases: [], modifiers, event: 'press', text };
}

function nameOfCode(code: number): string {
  if (code === KITTY_KEYPAD_ENTER) return 'enter';
  // kitty numbers its other special keys in the private use area.
  const special = (code >= 0xe000 && code <= 0xf8ff) || code > 0x10ffff;
  return BY_CODE[code] ?? (special ? `key${code}` : String.fromCodePoint(code));
}

function isCharacter(name: string): boolean {
  return /^\P{Cc}$/u.test(name);
}

/** One character as a terminal sends it with no protocol. */
export function legacyKey(character: string, modifiers = 0): Key {
  const code = character.codePointAt(0) as number;
  const named = BY_CODE[code];
  if (named) return press(named, modifiers);
  if (code < 0x20) return press(String.fromCharCode(code + 0x40).toLowerCase(), modifiers | CTRL);
  return press(character, modifiers, modifiers ? undefined : character);
}

function codedKey(codes: string, state = '', text = ''): Key {
  const [name = '', shifted, base] = codes.split(':').map((code) => (code ? nameOfCode(Number(code)) : undefined));
  const key = withState(name, state);
  key.aliases = [shifted, base].filter((alias) => alias !== undefined);
  if (text) key.text = text.split(':').map(Number).map(nameOfCode).filter(isCharacter).join('');
  else if (isCharacter(name) && key.modifiers <= SHIFT)
    key.text = key.modifiers ? (shifted ?? name.toUpperCase()) : name;
  return key;
}

function withState(name: string, state = ''): Key {
  const [modifiers, event] = state.split(':');
  const key = press(name, (Number(modifiers || 1) - 1) & ~LOCKS);
  key.event = event === '3' ? 'release' : event === '2' ? 'repeat' : 'press';
  return key;
}

/** The key of a whole CSI or SS3 sequence; undefined for all else, such as a reply or a mouse report. */
export function sequenceKey(sequence: string): Key | undefined {
  const [, introducer, parameters = '', final = ''] = /^\x1b([[O])([\d:;]*)([A-Z~u])$/.exec(sequence) ?? [];
  const [first = '', second, third] = parameters.split(';');
  if (final === 'u') return first ? codedKey(first, second, third) : undefined;
  if (final === '~' && first === '27') return third ? codedKey(third, second) : undefined;
  if (introducer === 'O' && final === 'M') return press('enter');
  // `CSI 1;5R` could be Ctrl+F3, but is far more often the cursor's position.
  if (introducer === '[' && final === 'R') return undefined;
  const name = final === '~' ? BY_NUMBER[first] : first === '' || first === '1' ? BY_LETTER[final] : undefined;
  return name === undefined ? undefined : withState(name, second);
}

export function matches(key: Key, { name, modifiers }: Binding): boolean {
  // A sign such as ^ needs Shift on some layouts and not on others.
  const ignored = isCharacter(name) && !/[a-z\d]/.test(name) ? SHIFT : 0;
  if ((key.modifiers & ~ignored) !== modifiers) return false;
  const [shifted] = key.aliases;
  if (key.modifiers & SHIFT && shifted !== undefined && isAscii(shifted) && isAscii(key.name)) return shifted === name;
  // The standard layout counts only on a keyboard of another script, where the key has no ASCII name.
  const names = isAscii(key.name) ? [key.name] : key.aliases;
  return names.includes(name) || (modifiers === CTRL && names.includes(UNSHIFTED[name] as string));
}

function isAscii(name: string): boolean {
  return (name.codePointAt(0) as number) < 0x80;
}
