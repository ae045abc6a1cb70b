// Sends each piece of input where it belongs: to planguard's two keys, to a dialog, or on to the agent.

import type { Bindings } from '../text/keys.ts';
import type { Dialogs } from './dialogs.ts';
import type { Input } from './input.ts';
import { type Key, matches } from './keys.ts';
import { TypedLine } from './typed-line.ts';

export interface KeyboardHost {
  keys(): Bindings;
  flip(): Promise<void>;
  openPanel(): void;
  /** The user pressed Enter for the agent, perhaps after typing some words. */
  sent(words?: string): void;
  /** What the agent is to get in place of a report. */
  filterReport(bytes: Buffer): Buffer;

  toAgent(bytes: Buffer, hasControlKey: boolean): void;
}

/** Shift, Ctrl and their kin, which kitty can report as keys of their own. */
const MODIFIER_KEY = /^key(?:5735[89]|57360|5744[1-9]|5745[0-4])$/;

export class Keyboard {
  /** Keys that planguard took and that may still be down: their release is not the agent's either. */
  private readonly taken = new Set<string>();
  private outgoing: Input[] = [];
  private readonly line = new TypedLine();
  private flips = 0;
  private inDraft = false;
  private readonly dialogs: Dialogs;
  private readonly host: KeyboardHost;

  constructor(dialogs: Dialogs, host: KeyboardHost) {
    this.dialogs = dialogs;
    this.host = host;
  }

  receive(inputs: Input[]): void {
    for (const input of inputs) {
      if (input.kind === 'report') this.outgoing.push({ kind: 'report', bytes: this.host.filterReport(input.bytes) });
      else if (input.kind === 'key') this.receiveKey(input, input.key);
      else this.forward(this.dialogs.route(input));
    }
    this.send();
  }

  private receiveKey(input: Input, key: Key): void {
    const { flip, panel } = this.host.keys();
    const binding = [flip, panel].find((one) => matches(key, one));
    if (key.event === 'release' || MODIFIER_KEY.test(key.name)) {
      if (!this.taken.delete(key.name) && !binding) this.outgoing.push(input);
      return;
    }
    const heldDown = key.event === 'repeat' && this.taken.has(key.name);
    if (binding || (heldDown && (!this.dialogs.isVisible || key.name === 'enter'))) {
      this.taken.add(key.name);
      if (key.event === 'repeat') return;
      if (binding === flip) this.flip();
      else if (!this.dialogs.toggle()) this.host.openPanel();
      this.dialogs.noteAttention();
      return;
    }
    this.taken.add(key.name);
    this.forward(this.dialogs.route(input));
  }

  private forward(inputs: Input[]): void {
    for (const input of inputs) {
      this.outgoing.push(input);
      if (input.kind === 'mouse') continue;
      if (input.kind === 'key') this.taken.delete(input.key.name);
      if (input.kind !== 'key' || input.key.text) this.inDraft = true;
      else if (isEnter(input)) this.inDraft = false;
      this.dialogs.noteTyping(this.inDraft);
    }
  }

  /** What is typed after the key waits for the new mode, which is the one that the user means it for. */
  private flip(): void {
    this.send();
    this.flips += 1;
    void this.host.flip().finally(() => {
      this.flips -= 1;
      this.send();
    });
  }

  private send(): void {
    const ready = this.outgoing.filter((input) => this.flips === 0 || input.kind === 'report');
    this.outgoing = this.outgoing.filter((input) => this.flips > 0 && input.kind !== 'report');
    for (const input of ready) {
      if (isEnter(input)) this.host.sent(this.line.take());
      else this.line.add(input);
    }
    const bytes = Buffer.concat(ready.map((input) => input.bytes));
    const hasControlKey = ready.some((input) => input.kind === 'key' && input.bytes.length === 1 && !input.key.text);
    if (bytes.length > 0) this.host.toAgent(bytes, hasControlKey);
  }
}

function isEnter(input: Input): boolean {
  return (
    input.kind === 'key' && input.key.name === 'enter' && input.key.modifiers === 0 && input.key.event !== 'release'
  );
}
