// Whether the program that started planguard speaks a protocol that planguard must stand in.
import { isHungUp, isStream, Peeker } from '../linux/pipes.ts';
import type { Terminal } from '../runtime/ui.ts';

export type Protocol = 'acp' | 'claude';

/** No protocol's first message is longer. */
export const MAX_FIRST_LINE = 16 * 2 ** 20;
const PEEKED = 4096;
/** What an editor can be asked to do outside the guard. It never sends one of these first. */
export const ACTING: string[] = [
  'fs/write_text_file',
  'fs/read_text_file',
  'terminal/create',
  'mcp/message',
  'mcp_message',
];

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
  return isOpening || /^(session\/(new|load)$|_)/.test(String(first?.method)) ? 'acp' : 'other';
}

/** For input of no known protocol. A caller that is still there may have sent a banner, and be an editor after all. */
export function mayBeEditor(start: Buffer): boolean {
  const isRecording = ACTING.some((name) => start.includes(`"${name}"`));
  return start.length > 0 && !isRecording && !isHungUp(0);
}

/** The streams go straight to the agent if their kind, their first bytes or their end rule an editor out. */
export async function withEditor(terminal: Terminal): Promise<Terminal> {
  if (!isStream(0) || !isStream(1)) return terminal;
  const peeker = new Peeker(0, PEEKED);
  const start = peeker.peek();
  peeker.close();
  const isOther = start !== undefined && (start.length === 0 || protocolOf(start) === 'other');
  if (isOther && !mayBeEditor(start)) return terminal;
  return (await import('./stand-between.ts')).standBetween(terminal, isOther);
}
