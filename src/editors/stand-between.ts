// The run's streams when an editor may be on them. The agent starts at once, and the caller's first line decides
// whether a filter joins in or the bytes pass as they are.
import { readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Run } from '../runtime/run.ts';
import { say } from '../runtime/say.ts';
import type { Terminal } from '../runtime/ui.ts';
import type { Conversation } from './conversation.ts';
import { defuseRequests } from './early-requests.ts';
import { Streams } from './streams.ts';

/** An editor speaks first. A caller that is slow to has this long from the start before it is sent what may be a request. */
const FIRST_WORD_MS = 2000;

const FILTERS = {
  acp: async () => (await import('./acp/filter.ts')).acpFilter,
  claude: async () => (await import('./claude-host.ts')).claudeFilter,
};

function isWhole(line: string): boolean {
  try {
    return Boolean(JSON.parse(line));
  } catch {
    return false;
  }
}

function mayHoldRequest(chunk: Buffer): boolean {
  const lines = chunk.toString().split('\n');
  const mayBeOne = (line: string, at: number): boolean =>
    /^\s*((\[\s*)?\{|\[\s*$)/.test(line) &&
    (/"method"|\\u00/.test(line) || (at === lines.length - 1 && !isWhole(line)));
  return lines.some(mayBeOne);
}

export function standBetween(terminal: Terminal, isOther: boolean): Terminal {
  const streams = new Streams(isOther);
  let conversation: Conversation | undefined;
  let isEditor = false;
  const found = streams.protocol().then((protocol) => {
    isEditor = protocol !== 'other';
    return protocol;
  });
  let output: Promise<void> | undefined;
  let isDecided = false;

  async function join(run: Run): Promise<void> {
    const protocol = await found;
    if (protocol === 'other') return;
    const [{ Conversation }, createFilter] = await Promise.all([import('./conversation.ts'), FILTERS[protocol]()]);
    conversation = new Conversation(run, streams, createFilter);
  }

  async function relayOutput(joined: Promise<void>): Promise<void> {
    const chunks = streams.fromAgent();
    const deadline = performance.now() + FIRST_WORD_MS;
    const defuse = defuseRequests(() =>
      say(
        'planguard: refused a request that came before any editor had spoken. An editor must begin with `initialize`.',
      ),
    );
    for (let next = await chunks.next(); !next.done; next = await chunks.next()) {
      const chunk = next.value;
      const patience = isDecided ? 0 : deadline - performance.now();
      if (patience > 0 && mayHoldRequest(chunk)) await Promise.race([joined, sleep(patience)]);
      if (isEditor) await joined;
      if (conversation) return conversation.hearAgent(after(chunk, chunks));
      await streams.toCaller.write(streams.mayBeEditor ? defuse(chunk) : chunk);
    }
  }

  return {
    ...terminal,
    redirects: streams.redirects(),
    // A run could open a named pipe by its path.
    streamFiles: [0, 1].map((fd) => readlinkSync(`/proc/self/fd/${fd}`)).filter((path) => path.startsWith('/')),
    get interactive() {
      return conversation?.filter.interactive ?? false;
    },
    get underEditor() {
      return isEditor;
    },
    choose: async (question) => conversation?.filter.choose(question),
    notify: (message) => (conversation?.filter ?? terminal).notify(message),
    show: async (title, text) => conversation?.filter.notify(typeof text === 'string' ? `${title}: ${text}` : title),
    attach(run) {
      const joined = join(run).then(() => {
        isDecided = true;
      });
      void joined.then(() => conversation?.hearEditor() ?? streams.passInput()).then(() => streams.endInput());
      output = relayOutput(joined);
    },
    async close() {
      streams.end();
      // The agent would have ended at a signal while it waited for a slow reader.
      const signalled = new Promise((resolve) => {
        for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, resolve);
      });
      await Promise.race([output?.catch(() => {}).then(() => streams.toCaller.flushed), signalled]);
    },
  };
}

async function* after(first: Buffer, rest: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  yield first;
  yield* rest;
}
