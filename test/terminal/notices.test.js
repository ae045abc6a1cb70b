import { expect, onTestFinished, test, vi } from 'vitest';
import { Notices } from '../../src/terminal/notices.ts';

test('a notice stays long enough to be read before the next one, and the last one goes away', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const shown = [];
  const start = performance.now();
  const notices = new Notices(() => shown.push([performance.now() - start, notices.current]));
  for (const text of ['first', 'second', 'second']) notices.add(text);
  vi.runAllTimers();
  expect(shown).toEqual([
    [0, 'first'],
    [1500, 'second'],
    [7500, undefined],
  ]);
});
