// Carries a protocol of JSON lines between an editor and the agent, through that protocol's filter.
import { type Document, isTable } from '../agents/documents.ts';
import { linesOf } from '../mcp/lines.ts';
import { Failure } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import { say } from '../runtime/say.ts';
import type { Ui } from '../runtime/ui.ts';
import { plainLine, shorten } from '../text/plain.ts';
import { Authority } from './authority.ts';
import type { Streams } from './streams.ts';

const MAX_MEGABYTES = 256;

/** What a filter works with. */
export interface Ends {
  run: Run;
  authority: Authority;
  toEditor(message: object): void;
  toAgent(message: object): Promise<void>;
}

type Passed = object | undefined;

export interface Filter extends Pick<Ui, 'interactive' | 'choose' | 'notify'> {
  /** The id of the request that one of the editor's messages answers. */
  answeredId(message: Document): unknown;
  /** Each gives what goes on to the other side, if anything. */
  fromEditor(message: Document): Passed | Promise<Passed>;
  fromAgent(message: Document): Passed | Promise<Passed>;
}

const lineOf = (message: object): Buffer => Buffer.from(`${JSON.stringify(message)}\n`);

/** A batch is taken apart. Undefined for a line that is no message. */
function messagesIn(line: Buffer): Document[] | undefined {
  try {
    const messages = [JSON.parse(line.toString().trim())].flat();
    return messages.every(isTable) ? messages : undefined;
  } catch {
    return undefined;
  }
}

export class Conversation {
  readonly filter: Filter;
  private readonly streams: Streams;
  private readonly authority: Authority;

  constructor(run: Run, streams: Streams, createFilter: (ends: Ends) => Filter) {
    this.streams = streams;
    this.authority = new Authority(run);
    this.filter = createFilter({
      run,
      authority: this.authority,
      toEditor: (message) => void streams.toCaller.write(lineOf(message)),
      toAgent: (message) => streams.toAgent.write(lineOf(message)),
    });
  }

  /** Never waits for the agent to read: it could hold up a change of mode that way. */
  async hearEditor(): Promise<void> {
    const { filter, streams, authority } = this;
    let turn = Promise.resolve();
    for await (const line of linesOf(streams.fromCaller(), MAX_MEGABYTES, "the editor's")) {
      const messages = messagesIn(line);
      if (!messages) turn = turn.then(() => void streams.toAgent.write(line));
      for (const message of messages ?? []) {
        // At once, as a message before it may be waiting for this answer.
        if (authority.takeAnswer(filter.answeredId(message), message)) continue;
        turn = turn.then(async () => {
          const passed = await filter.fromEditor(message);
          if (passed) void streams.toAgent.write(passed === message && messages?.length === 1 ? line : lineOf(passed));
        });
      }
    }
    authority.close();
    await turn;
  }

  /** Each message is written anew, so the editor can't read in it what the filter did not, such as a repeated key. */
  async hearAgent(output: AsyncIterable<Buffer>): Promise<void> {
    const { toCaller } = this.streams;
    async function* paced(): AsyncGenerator<Buffer> {
      for await (const chunk of output) {
        yield chunk;
        await toCaller.flushed;
      }
    }
    for await (const line of linesOf(paced(), MAX_MEGABYTES, "the agent's")) {
      const messages = messagesIn(line);
      const stray = messages ? '' : line.toString().trim();
      if (stray) say(`planguard: the agent printed: ${plainLine(shorten(stray, 2000))}`);
      for (const message of messages ?? []) {
        const passed = await this.filter.fromAgent(message);
        try {
          if (passed) void toCaller.write(lineOf(passed));
        } catch {
          throw new Failure("one of the agent's messages is nested too deeply to pass on. Start the agent again.");
        }
      }
    }
  }
}
