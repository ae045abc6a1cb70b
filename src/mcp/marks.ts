// What a server says of its tools, and for how long that holds.
import { isRecord, toolsIn } from './messages.ts';

const MAX_LIST_PAGES = 1000;

/** `readOnly` is undefined for a tool with no mark. `expires` is a time of `performance.now()`. */
export type Marks = Map<string, { readOnly: boolean | undefined; expires: number }>;

export const LIST_CHANGED = 'notifications/tools/list_changed';

/** Takes in one page of a tool list. */
export function learnMarks(marks: Marks, page: unknown): void {
  if (!isRecord(page)) return;
  // Before revision 2026-07-28, which has `resultType`, a list holds until the server says that it has changed.
  const life = typeof page.ttlMs === 'number' ? page.ttlMs : 'resultType' in page ? 0 : Infinity;
  for (const { name, annotations } of toolsIn(page)) {
    const { readOnlyHint, destructiveHint } = isRecord(annotations) ? annotations : {};
    // The protocol gives `destructiveHint` no meaning beside `readOnlyHint: true`, and some libraries always set it.
    const readOnly = typeof readOnlyHint === 'boolean' ? readOnlyHint : destructiveHint === true ? false : undefined;
    marks.set(name, { readOnly, expires: performance.now() + life });
  }
}

export function isFresh(marks: Marks, tool: string): boolean {
  return performance.now() < (marks.get(tool)?.expires ?? 0);
}

/** Reads a whole list. Any string is a cursor, the empty one too; one that comes again leads nowhere new. */
export async function listMarks(askFor: (cursor: string | undefined) => Promise<unknown>): Promise<Marks> {
  const [marks, seen] = [new Map() as Marks, new Set<string | undefined>()];
  for (let cursor: string | undefined; !seen.has(cursor) && seen.size < MAX_LIST_PAGES; ) {
    seen.add(cursor);
    const page = await askFor(cursor).catch(() => undefined);
    learnMarks(marks, page);
    cursor = isRecord(page) && typeof page.nextCursor === 'string' ? page.nextCursor : undefined;
  }
  return marks;
}
