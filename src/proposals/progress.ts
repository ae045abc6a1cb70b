// Tells of a copy that takes long enough to notice.
import { writeSync } from 'node:fs';
import { isatty } from 'node:tty';
import { counted } from '../audit/describe.ts';
import { say } from '../runtime/say.ts';

const QUIET_FOR = 500;

export function showProgress(what: string): { update(entries: number): void; clear(): void } {
  const onTerminal = isatty(2);
  let [due, isShown] = [Date.now() + QUIET_FOR, false];
  return {
    update(entries) {
      if (Date.now() < due) return;
      due = Date.now() + (onTerminal ? 100 : 10_000);
      isShown = onTerminal;
      const text = `planguard: copying ${what}, ${counted(entries, 'file')} so far`;
      if (onTerminal) writeSync(2, `\r${text}\x1b[K`);
      else say(text);
    },
    clear: () => void (isShown && writeSync(2, '\r\x1b[K')),
  };
}
