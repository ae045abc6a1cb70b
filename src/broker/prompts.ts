// Questions to the user, and how far an answer reaches.
import { statOf } from '../linux/processes.ts';
import type { PolicyInput } from '../policy/input.ts';
import { nameOf } from '../policy/paths.ts';
import { createPolicy } from '../policy/policy.ts';
import type { Policy, Request, Verdict } from '../policy/types.ts';
import { Park } from './call.ts';
import type { MainThread } from './main-thread.ts';
import type { Caller } from './plugin.ts';
import type { PromptAnswer, PromptQuestion } from './protocol.ts';

/** An answer lasts until its process has been quiet about it for this long. */
const BURST_MS = 2000;
/** More questions than this at once are refused unasked. */
const MAX_OPEN = 64;

interface Answered {
  pid: number;
  key: string;
  answer: PromptAnswer;
  /** The policy with the answer's allowance added: what it allows belongs to the burst. */
  widened: Policy | undefined;
  until: number;
  /** A command is asked about a hidden file once, however long it runs. */
  birth?: number;
}

export function subjectKey(request: Request): string {
  switch (request.kind) {
    case 'command':
      // A shim such as rustup's becomes the real program, with the same name and arguments.
      return JSON.stringify([nameOf(request.path), request.argv.slice(1)]);
    case 'network':
      return `network ${request.target?.host ?? ''} ${request.target?.address}:${request.target?.port}`;
    case 'read':
      return `read ${request.store ?? request.path}`;
    case 'signal':
      return `signal ${request.pid}`;
    case 'mcp':
      return `mcp ${request.server}/${request.tool}`;
    default:
      return `${request.kind} ${request.path}`;
  }
}

export class Prompts {
  private readonly main: MainThread;
  private readonly open = new Map<string, number>();
  private answers: Answered[] = [];
  /** What the user allowed once in this mode. A descriptor for it is no reason to pause anyone. */
  readonly approved = new Set<string>();

  constructor(main: MainThread) {
    this.main = main;
  }

  /** The answer that covers a request. Without one, asks and parks the call. */
  answerFor(
    caller: Caller,
    request: Request,
    verdict: Verdict,
    input: () => PolicyInput,
    fromPolicy: boolean,
  ): PromptAnswer {
    const [key, now, { pid }] = [subjectKey(request), Date.now(), caller];
    this.answers = this.answers.filter(
      (old) => old.until > now || (old.birth !== undefined && old.birth === statOf(old.pid)?.birth),
    );
    const known = this.answers.find(
      (old) => old.pid === pid && (old.key === key || (fromPolicy && old.widened?.judge(request).decision === 'allow')),
    );
    if (known) {
      known.until = now + BURST_MS;
      if (known.answer.allow && request.kind !== 'command') this.approved.add(key);
      return known.answer;
    }
    const questionKey = `${pid} ${key}`;
    const waiting = this.open.get(questionKey);
    if (waiting !== undefined) throw new Park(waiting);
    if (this.open.size >= MAX_OPEN) return { allow: false, reason: 'too many questions are waiting for the user' };
    const question: PromptQuestion = { request, verdict, pid, argv: caller.argv };
    const ticket = this.main.ask('prompt', question, (answer, error) => {
      if (this.open.get(questionKey) !== ticket) return;
      this.open.delete(questionKey);
      const { burst } = answer ?? {};
      const widened = burst && createPolicy({ ...input(), allowances: [...input().allowances, burst] });
      this.answers.push({
        pid,
        key,
        answer: answer ?? { allow: false, reason: error },
        widened,
        until: Date.now() + BURST_MS,
        birth: request.kind === 'read' && request.role === 'command' ? statOf(pid)?.birth : undefined,
      });
    });
    this.open.set(questionKey, ticket);
    throw new Park(ticket);
  }

  /** Takes back the questions that no call waits for any more. */
  withdrawUnless(parking: { awaits(ticket: number): boolean }): void {
    if (this.open.size === 0) return;
    for (const [key, ticket] of this.open) {
      if (parking.awaits(ticket)) continue;
      this.open.delete(key);
      this.main.send({ type: 'withdraw', ticket });
    }
  }

  /** An answer belongs to the mode that it was given in. */
  modeChanged(): void {
    this.answers = [];
    this.approved.clear();
  }
}
