// The lines that name files which a run may write freely, though other programs run them.
import { plainLine } from '../text/plain.ts';

const MAX_NAMED = 20;

export function namedLines(paths: string[]): string[] {
  if (paths.length === 0) return [];
  const more = paths.length > MAX_NAMED ? [`and ${paths.length - MAX_NAMED} more`] : [];
  const shown = [...paths.toSorted().slice(0, MAX_NAMED).map(plainLine), ...more];
  return [`the run wrote what can run by itself, without the guard: ${shown.join(', ')}`];
}
