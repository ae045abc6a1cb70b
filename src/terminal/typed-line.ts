// The start of the line that the user types for the agent, as far as the keys tell it.
import type { Input } from './input.ts';

const MAX_LENGTH = 1000;

export class TypedLine {
  private text = '';

  add(input: Input): void {
    if (input.kind === 'paste') this.append(input.bytes.toString('utf8', 0, MAX_LENGTH).replace(/\x1b\[20[01]~/g, ''));
    if (input.kind !== 'key' || input.key.event === 'release') return;
    const { text, name, modifiers } = input.key;
    if (text) this.append(text);
    else if (name === 'backspace' && modifiers === 0) this.text = this.text.replace(/.$/su, '');
    // After a key that moves or edits, the line is no longer known.
    else if (name !== 'enter' && !name.startsWith('key')) this.text = '';
  }

  private append(text: string): void {
    if (this.text.length < MAX_LENGTH) this.text += text;
  }

  /** Undefined for a single word, which may be a password or a key. */
  take(): string | undefined {
    const line = this.text.trim();
    this.text = '';
    return /\s/.test(line) ? line : undefined;
  }
}
