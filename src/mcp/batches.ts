// JSON-RPC batches, which only revision 2025-03-26 has. Their messages go on one by one, and the answers come back together.
import type { RequestId } from '@modelcontextprotocol/server';
import { answeredId, cancelledId, isRequest, type Message, methodOf } from './messages.ts';

export const BATCH_REVISION = '2025-03-26';
const MAX_BATCH = 1000;
const INVALID = '{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"this is no message for a batch"}}';

interface Batch {
  waiting: number;
  answers: string[];
}

/** The text of each member, or undefined for anything but a batch. */
export async function membersOf(text: string): Promise<string[] | undefined> {
  if (!/^\s*\[/.test(text)) return undefined;
  try {
    const { length } = JSON.parse(text);
    if (length === 0 || length > MAX_BATCH) return undefined;
    const { parseTree } = await import('jsonc-parser');
    return parseTree(text)?.children?.map(({ offset, length }) => text.slice(offset, offset + length));
  } catch {
    return undefined;
  }
}

/** Follows one side's messages in both directions. `write` sends it a line. */
export function batchAnswers(write: (line: string) => void) {
  const batches = new Map<RequestId | undefined, Batch>();
  let handshake: RequestId | undefined;
  let revision: unknown;

  function settle(id: RequestId | undefined, answer?: string): boolean {
    const batch = batches.get(id);
    if (!batch) return false;
    batches.delete(id);
    if (answer !== undefined) batch.answers.push(answer);
    if (--batch.waiting === 0 && batch.answers.length > 0) write(`[${batch.answers}]\n`);
    return true;
  }

  return {
    areAllowed: () => revision === BATCH_REVISION,
    /** Returns the members to pass on. */
    open(members: (Message | undefined)[]): Message[] {
      const batch: Batch = { waiting: 0, answers: [] };
      const valid = members.filter((message): message is Message => {
        const id = message && isRequest(message) ? message.id : undefined;
        const isValid = message !== undefined && methodOf(message) !== 'initialize' && !batches.has(id);
        if (!isValid) batch.answers.push(INVALID);
        else if (id !== undefined && batches.set(id, batch)) batch.waiting++;
        return isValid;
      });
      if (batch.waiting === 0 && batch.answers.length > 0) write(`[${batch.answers}]\n`);
      return valid;
    },
    received(message: Message): void {
      if (isRequest(message) && message.method === 'initialize')
        [handshake, revision] = [message.id, message.params?.protocolVersion];
      // No answer will come.
      settle(cancelledId(message));
    },
    /** True if the message waits for the rest of its batch. */
    holds(message: Message, line: Buffer | string): boolean {
      const id = answeredId(message);
      if ('result' in message && id === handshake) [handshake, revision] = [undefined, message.result.protocolVersion];
      return batches.has(id) && settle(id, line.toString().trim());
    },
  };
}
