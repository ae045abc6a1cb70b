// What planguard itself says in the editor's threads: its mode, refusals, notices and questions.
import type { PermissionOption, PermissionOptionKind, SessionUpdate, ToolCall } from '@agentclientprotocol/sdk';
import { type Document, valueAt } from '../../agents/documents.ts';
import { linesOfQuestion, wordOf } from '../../runtime/answers.ts';
import { refusalLine } from '../../runtime/describe.ts';
import type { Refusal } from '../../runtime/run.ts';
import { say } from '../../runtime/say.ts';
import type { Question } from '../../runtime/ui.ts';
import { codeBlock } from '../../text/markdown.ts';
import { plainLine, shorten } from '../../text/plain.ts';
import type { Ends } from '../conversation.ts';
import { withPicker } from './picker.ts';

/** The log has them all. */
const MAX_REFUSALS_A_TURN = 20;
const MAX_TITLE = 200;

const KINDS: Record<string, PermissionOptionKind> = {
  no: 'reject_once',
  later: 'reject_once',
  run: 'allow_always',
  always: 'allow_always',
  everywhere: 'allow_always',
};

export interface Session {
  /** The agent's own options. Undefined if it has none: with any, an editor hides its older pickers. */
  options?: Document[];
  isBusy?: boolean;
  /** What the model was last told of the mode. */
  told?: string;
}

export class Threads {
  /** The one that was used last comes last. */
  readonly sessions: Map<string, Session> = new Map();
  version = 1;
  private readonly ends: Ends;
  private readonly shown = new Set<string>();

  constructor(ends: Ends) {
    this.ends = ends;
    ends.run.events.on('mode', () => this.showMode()).on('refusal', (refusal) => this.showRefusal(refusal));
  }

  /** The guard can't tell for which session a process works. */
  get current(): string | undefined {
    const all = [...this.sessions];
    return (all.findLast(([, { isBusy }]) => isBusy) ?? all.at(-1))?.[0];
  }

  beginTurn(id: string, session: Session): void {
    this.sessions.delete(id);
    this.sessions.set(id, Object.assign(session, { isBusy: true }));
    this.shown.clear();
  }

  optionsOf({ options = [] }: Session = {}): object[] {
    return withPicker(options, this.ends.run.policyInput, this.version);
  }

  private update(sessionId: string, update: SessionUpdate | Document): void {
    this.ends.toEditor({ jsonrpc: '2.0', method: 'session/update', params: { sessionId, update } });
  }

  private showMode(): void {
    const currentModeId = this.ends.run.policyInput.mode;
    for (const [id, session] of this.sessions) {
      if (this.version < 2) this.update(id, { sessionUpdate: 'current_mode_update', currentModeId });
      if (session.options)
        this.update(id, { sessionUpdate: 'config_option_update', configOptions: this.optionsOf(session) });
    }
  }

  /** An editor may read a title as Markdown, so the whole text is also given as a block. */
  private addEntry(sessionId: string, title: string, text: string, status: ToolCall['status']): ToolCall {
    const entry: ToolCall = {
      toolCallId: this.ends.authority.newId(),
      title: shorten(plainLine(`planguard: ${title}`), MAX_TITLE),
      kind: 'other',
      status,
      content: [{ type: 'content', content: { type: 'text', text: codeBlock(text) } }],
    };
    this.update(sessionId, { sessionUpdate: this.version < 2 ? 'tool_call' : 'tool_call_update', ...entry });
    return entry;
  }

  private showRefusal({ subject, verdict, entry }: Refusal): void {
    const { current, shown } = this;
    if (current === undefined || shown.has(subject) || shown.size > MAX_REFUSALS_A_TURN) return;
    shown.add(subject);
    if (shown.size > MAX_REFUSALS_A_TURN) this.notify('more was refused in this turn: see `planguard log --blocked`');
    else {
      const line = refusalLine(subject, { ...verdict, next: ' ' }, entry.mode ?? this.ends.run.policyInput.mode);
      this.addEntry(current, `refused to ${subject}`, line.trimEnd(), 'failed');
    }
  }

  notify(message: string): void {
    const { current } = this;
    if (current === undefined) say(`planguard: ${plainLine(message)}`);
    else this.addEntry(current, message, message, 'completed');
  }

  async choose<Id extends string>(question: Question<Id>): Promise<Id | undefined> {
    const { current: sessionId, ends } = this;
    if (sessionId === undefined || question.signal?.aborted) return undefined;
    const toolCall = this.addEntry(sessionId, question.title, linesOfQuestion(question).join('\n'), 'pending');
    const options = question.choices.map(
      (choice): PermissionOption => ({
        optionId: choice.id,
        name: plainLine(choice.label),
        kind: KINDS[wordOf(choice)] ?? 'allow_once',
      }),
    );
    const about = this.version < 2 ? { toolCall } : { title: toolCall.title, subject: { type: 'tool_call', toolCall } };
    const id = ends.authority.newId();
    ends.toEditor({
      jsonrpc: '2.0',
      id,
      method: 'session/request_permission',
      params: { sessionId, ...about, options },
    });
    const reply = await ends.authority.answerTo(id, question.signal);
    if (!reply) ends.toEditor({ jsonrpc: '2.0', method: '$/cancel_request', params: { requestId: id } });
    const { outcome, optionId } = Object(reply && valueAt(reply, 'result.outcome'));
    const picked = options.find((option) => outcome === 'selected' && option.optionId === optionId);
    const status = picked?.kind.startsWith('allow') ? 'completed' : 'failed';
    this.update(sessionId, { sessionUpdate: 'tool_call_update', toolCallId: toolCall.toolCallId, status });
    return picked?.optionId as Id | undefined;
  }
}
