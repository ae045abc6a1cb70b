// Short messages for the status line. One that follows another at once waits until that could be read.

/** In milliseconds: with another one waiting, and without. */
const [MIN_TIME, MAX_TIME] = [1500, 6000];
const MAX_WAITING = 3;

export class Notices {
  current: string | undefined;
  private waiting: string[] = [];
  private shownAt = 0;
  private timer: NodeJS.Timeout | undefined;
  private readonly changed: () => void;

  constructor(changed: () => void) {
    this.changed = changed;
  }

  add(text: string): void {
    if (text === (this.waiting.at(-1) ?? this.current)) return;
    this.waiting = [...this.waiting, text].slice(-MAX_WAITING);
    if (this.current === undefined) this.advance();
    else this.schedule();
  }

  private advance(): void {
    this.current = this.waiting.shift();
    this.shownAt = performance.now();
    this.changed();
    if (this.current !== undefined) this.schedule();
  }

  private schedule(): void {
    clearTimeout(this.timer);
    const until = this.shownAt + (this.waiting.length > 0 ? MIN_TIME : MAX_TIME);
    this.timer = setTimeout(() => this.advance(), Math.max(0, until - performance.now())).unref();
  }
}
