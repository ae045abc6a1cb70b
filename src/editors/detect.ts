// Whether the program that started planguard speaks a protocol that planguard must stand in.
import { isStream, Peeker } from '../linux/pipes.ts';
import type { Terminal } from '../runtime/ui.ts';

export type Protocol = 'acp' | 'claude';

/** No protocol's first message is longer. */
export const MAX_FIRST_LINE = 16 * 2 ** 20;
const PEEKED = 4096;

/** Judges the start of the input. Undefined when that takes more of it. */
export function protocolOf(start: Buffer): Protocol | 'other' | undefined {
  const text = new TextDecoder().decode(start, { stream: true }).trimStart();
  if (start.length > MAX_FIRST_LINE || !/^(\[[ \t]*)?(\{|$)/.test(text)) return 'other';
  const [line = '', rest] = text.split('\n', 2);
  let first: { type?: unknown; method?: unknown; params?: { protocolVersion?: unknown } } | undefined;
  try {
    [first] = [JSON.parse(line)].flat();
  } catch {
    return rest === undefined ? undefined : 'other';
  }
  if (first?.type === 'control_request') return 'claude';
  // MCP, the Language Server Protocol and Codex's have an `initialize` too, without a number for a version.
  const isOpening = first?.method === 'initialize' && /^\d+$/.test(String(first.params?.protocolVersion));
  return isOpening || first?.method === 'session/new' ? 'acp' : 'other';
}

/** The streams go straight to the agent if their kind or their first bytes rule an editor out. */
export async function withEditor(terminal: Terminal): Promise<Terminal> {
  if (!isStream(0) || !isStream(1)) return terminal;
  const peeker = new Peeker(0, PEEKED);
  const start = peeker.peek();
  peeker.close();
  if (start && (start.length === 0 || protocolOf(start) === 'other')) return terminal;
  return (await import('./stand-between.ts')).standBetween(terminal);
}
