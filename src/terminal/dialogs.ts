// Decides which dialog is on the screen, and when. One that the user did not ask for never takes the keyboard in the
// middle of typing: it waits for a pause, and steps aside again if the typing goes on.
import type { Input } from './input.ts';
import type { Sheet } from './overlay.ts';
import type { Size } from './screen.ts';
import type { Line } from './styled.ts';

export interface Dialog {
  title: string;
  render(size: Size, takesKeys: boolean): Line[];
  /** Returns input that turned out to be typing for the agent. */
  handle(input: Input): Input[] | undefined;
}

export interface DialogOptions {
  /** The run asks, at a moment that the user can't foresee. */
  interrupts?: boolean;
  expires?: boolean;
  signal?: AbortSignal;
}

export interface DialogHost {
  show(sheet: Sheet | undefined): void;
  /** `waiting` may have changed. */
  changed(): void;
  expired(title: string): void;
}

/** In milliseconds. */
export const TIMES = {
  /** With no key for the agent, before a question appears; longer while a message is half written. */
  pause: 700,
  pauseInDraft: 3000,
  /** A key that comes sooner after a question appeared was on its way before the user saw it. */
  reaction: 400,
  /** A question that comes this soon after an answer has the user's attention already. */
  followUp: 1000,
  /** For a user who types on past a question. One who is away has far longer: see `MAX_WAIT_MS`. */
  expiry: 120_000,
};

const NEVER = Number.NEGATIVE_INFINITY;

interface Entry extends DialogOptions {
  dialog: Dialog;
  finish(): void;
  expiry?: NodeJS.Timeout;
}

export class Dialogs {
  private readonly queue: Entry[] = [];
  private state: 'hidden' | 'appearing' | 'open' = 'hidden';
  private timer: NodeJS.Timeout | undefined;
  private busyUntil = 0;
  private answeredAt = NEVER;
  /** The terminal is not planguard's just now. */
  private away = false;
  private closed = false;
  private readonly host: DialogHost;

  constructor(host: DialogHost) {
    this.host = host;
  }

  /** The title of a question that is not on the screen yet. */
  get waiting(): string | undefined {
    return this.queue.slice(this.state === 'hidden' ? 0 : 1).find((entry) => entry.interrupts)?.dialog.title;
  }

  get isVisible(): boolean {
    return this.state !== 'hidden';
  }

  open<Result>(create: (finish: (result?: Result) => void) => Dialog, options: DialogOptions = {}) {
    return new Promise<Result | undefined>((resolve) => {
      if (this.closed || options.signal?.aborted) return resolve(undefined);
      const withdraw = (): void => finish();
      const finish = (result?: Result): void => {
        options.signal?.removeEventListener('abort', withdraw);
        this.answeredAt = result === undefined ? NEVER : performance.now();
        this.remove(entry);
        resolve(result);
      };
      const entry: Entry = { ...options, dialog: create(finish), finish };
      options.signal?.addEventListener('abort', withdraw);
      // What the user asked for goes before questions that are still waiting.
      if (options.interrupts) this.queue.push(entry);
      else this.queue.splice(this.isVisible ? 1 : 0, 0, entry);
      if (this.isVisible) this.host.changed();
      else this.schedule();
    });
  }

  /** Offers a key, a paste or a mouse report. Returns what is to go to the agent. */
  route(input: Input): Input[] {
    const [entry] = this.queue;
    if (!entry || this.state === 'hidden') return [input];
    if (this.state === 'appearing') {
      if (input.kind === 'mouse') return [];
      this.hide();
      return [input];
    }
    entry.expiry?.refresh();
    const typing = entry.dialog.handle(input);
    if (typing) this.hide();
    else this.redraw();
    return typing ?? [];
  }

  /** A key has gone to the agent. */
  noteTyping(inDraft: boolean): void {
    this.busyUntil = performance.now() + (inDraft ? TIMES.pauseInDraft : TIMES.pause);
    this.answeredAt = NEVER;
    for (const entry of this.queue.filter(({ expires }) => expires)) {
      entry.expiry ??= setTimeout(() => {
        entry.finish();
        this.host.expired(entry.dialog.title);
      }, TIMES.expiry);
    }
    if (this.queue.length > 0) this.schedule();
  }

  /** A key of planguard's own shows that the user has stopped typing. */
  noteAttention(): void {
    this.busyUntil = 0;
    if (this.queue.length > 0) this.schedule();
  }

  /** The panel key: brings up a waiting question, or closes what the user opened. False if there is neither. */
  toggle(): boolean {
    const [entry] = this.queue;
    if (entry?.interrupts) this.setState('open');
    else entry?.finish();
    return entry !== undefined;
  }

  redraw(): void {
    const [entry] = this.queue;
    const takesKeys = this.state === 'open';
    this.host.show(entry && this.isVisible ? (size) => entry.dialog.render(size, takesKeys) : undefined);
  }

  setAway(away: boolean): void {
    this.away = away;
    this.answeredAt = NEVER;
    this.hide();
  }

  close(): void {
    this.closed = true;
    this.setAway(true);
    for (const entry of [...this.queue]) entry.finish();
  }

  private remove(entry: Entry): void {
    clearTimeout(entry.expiry);
    const at = this.queue.indexOf(entry);
    if (at >= 0) this.queue.splice(at, 1);
    if (at === 0) this.hide();
    else this.host.changed();
  }

  private hide(): void {
    this.setState('hidden');
    // Not at once: the key that hid a question has yet to be noted as typing.
    if (this.queue.length > 0) this.timer = setTimeout(() => this.schedule(), 0);
  }

  private schedule(): void {
    const [entry] = this.queue;
    if (!entry || this.away || this.isVisible) return;
    clearTimeout(this.timer);
    const now = performance.now();
    if (!entry.interrupts || now - this.answeredAt < TIMES.followUp) this.setState('open');
    else if (now < this.busyUntil) {
      this.timer = setTimeout(() => this.schedule(), this.busyUntil - now);
      this.host.changed();
    } else {
      this.setState('appearing');
      this.timer = setTimeout(() => this.setState('open'), TIMES.reaction);
    }
  }

  private setState(state: Dialogs['state']): void {
    clearTimeout(this.timer);
    this.state = state;
    this.redraw();
    this.host.changed();
  }
}
