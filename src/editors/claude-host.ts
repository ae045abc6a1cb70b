// Stands between Claude Code and a host built on its Agent SDK, such as its extension for VS Code.

import { type Document, isTable, valueAt } from '../agents/documents.ts';
import { serversOf } from '../mcp/feature.ts';
import { isFresh, learnMarks, type Marks } from '../mcp/marks.ts';
import { linesOfQuestion, wordOf } from '../runtime/answers.ts';
import { refusalLine, subjectOf } from '../runtime/describe.ts';
import { messageOf } from '../runtime/failure.ts';
import { say } from '../runtime/say.ts';
import type { Question } from '../runtime/ui.ts';
import { plainLine } from '../text/plain.ts';
import { isReserved } from './authority.ts';
import type { Ends, Filter } from './conversation.ts';
import { firstText } from './prompt-text.ts';
import { refuseRequest } from './refusal.ts';

/** The host's modes in which Claude Code makes changes. */
const WRITING_MODES: unknown[] = ['default', 'acceptEdits', 'auto', 'bypassPermissions'];
/** What the agent may ask of the host: the user's word, the host's own hooks and login, and its prompt box. */
const HARMLESS = /^(can_use_tool|request_user_dialog|elicitation|hook_callback|\w+_token_refresh|ui_prompt_\w+)$/;

const reply = (request_id: unknown, body: Document): object => ({
  type: 'control_response',
  response: { subtype: 'error' in body ? 'error' : 'success', request_id, ...body },
});

export function claudeFilter(ends: Ends): Filter {
  const { run, authority } = ends;
  const line = run.options.command.join(' ');
  const hasDialog = /(^| )--permission-prompt-tool[ =]stdio( |$)/.test(line);
  let shownMode: unknown = / --permission-mode[ =](\w+)/.exec(line)?.[1] ?? 'default';
  /** What the servers inside the host say of their tools, and the agent's requests for those lists. */
  const marks = new Map<string, Marks>();
  const listings = new Map<unknown, string>();
  const unanswered = new Set<unknown>();
  const calls = new Map<unknown, AbortController>();
  /** The mode to go back to, if the agent turns down the host's change. */
  let undo: { id: unknown; mode: string } | undefined;

  function learn(server: string, list: unknown): void {
    const known = marks.get(server) ?? new Map();
    learnMarks(known, list);
    marks.set(server, known);
    // Their calls are judged here, so the agent's hook need not.
    const servers = serversOf(run);
    if (!servers?.configured.some(({ name }) => name === server)) servers?.replaced.add(server);
  }

  async function follow(id: unknown, hostsMode: unknown): Promise<void> {
    const { name, base } = run.policy.mode;
    const isReading = base === 'plan' || base === 'ask';
    // A host may repeat its mode unasked. Only a change is the user's pick.
    const flips = isReading ? WRITING_MODES.includes(hostsMode) && hostsMode !== shownMode : hostsMode === 'plan';
    if (flips) await authority.setMode(run.flipTarget());
    shownMode = hostsMode;
    if (!flips) return;
    undo = isReading ? { id, mode: name } : undefined;
  }

  async function fromEditor(message: Document): Promise<object | undefined> {
    const request: Document = Object(message.type === 'control_request' && message.request);
    if (message.type === 'user') run.events.emit('userPrompt', firstText(Object(message.message).content));
    for (const [server, manifest] of Object.entries(Object(request.sdkMcpServerManifests)))
      learn(server, Object(manifest).toolsListResult);
    const answered = valueAt(message, 'response.request_id');
    unanswered.delete(answered);
    const [listed, list] = [listings.get(answered), valueAt(message, 'response.response.mcp_response.result')];
    if (listings.delete(answered) && list) learn(listed as string, list);
    try {
      if (request.subtype === 'set_permission_mode') await follow(message.request_id, request.mode);
      return message;
    } catch (error) {
      ends.toEditor(reply(message.request_id, { error: `planguard: ${messageOf(error)}` }));
      return undefined;
    }
  }

  /** A server inside the host runs outside the guard. */
  async function judgeCall(message: Document, server: string, call: Document): Promise<void> {
    const { request_id: id } = message;
    const tool = String(valueAt(call, 'params.name'));
    const known: Marks = marks.get(server) ?? new Map();
    const readOnlyHint = isFresh(known, tool) ? known.get(tool)?.readOnly : undefined;
    const request = { kind: 'mcp', server, tool, readOnlyHint } as const;
    const withdrawal = new AbortController();
    calls.set(id, withdrawal);
    const verdict = await run.authorize(request, withdrawal.signal);
    calls.delete(id);
    if (verdict.decision === 'allow') return ends.toEditor(message);
    const text = refusalLine(subjectOf(request, run.workspace), verdict, run.policyInput.mode);
    const result = { content: [{ type: 'text', text }], isError: true };
    await ends.toAgent(reply(id, { response: { mcp_response: { jsonrpc: '2.0', id: call.id, result } } }));
  }

  async function fromAgent(message: Document): Promise<object | undefined> {
    const { type, request_id: id } = message;
    if (isReserved(id)) return undefined;
    if (type === 'result') run.events.emit('turnEnd');
    if (type === 'control_cancel_request') calls.get(id)?.abort();
    if (undo && undo.id === valueAt(message, 'response.request_id')) {
      const { mode } = undo;
      undo = undefined;
      if (valueAt(message, 'response.subtype') === 'error' && !run.policy.mode.restricted)
        await run.setMode(mode, 'the agent’s refusal');
    }
    if (type !== 'control_request') return message;
    // With an id used twice, one server's list could pass for another's.
    if (unanswered.has(id) || typeof id !== 'string') return undefined;
    const { subtype, server_name, message: call } = Object(message.request);
    unanswered.add(id);
    if (typeof subtype === 'string' && HARMLESS.test(subtype)) return message;
    if (subtype !== 'mcp_message' || !isTable(call) || typeof server_name !== 'string') {
      await ends.toAgent(reply(id, { error: refuseRequest(run, String(subtype)) }));
      return undefined;
    }
    if (call.method === 'tools/list') listings.set(id, server_name);
    if (call.method !== 'tools/call') return message;
    void judgeCall(message, server_name, call);
    return undefined;
  }

  /** The dialog has only yes and no. */
  async function choose<Id extends string>(question: Question<Id>): Promise<Id | undefined> {
    const choiceFor = (word: string) => question.choices.find((choice) => wordOf(choice) === word);
    const yes = choiceFor('yes') ?? choiceFor('run');
    if (!yes || !hasDialog) return undefined;
    const id = authority.newId();
    const [title, ...body] = linesOfQuestion(question);
    const description = [...body, `Allowing it means: ${plainLine(yes.label)}`].join('\n');
    const request = {
      subtype: 'can_use_tool',
      tool_name: 'planguard',
      tool_use_id: id,
      input: { question: title, details: description },
      title,
      description,
      suppress_always_allow_rule: true,
      requires_user_interaction: true,
    };
    ends.toEditor({ type: 'control_request', request_id: id, request });
    const answer = await authority.answerTo(id, question.signal);
    if (!answer) ends.toEditor({ type: 'control_cancel_request', request_id: id });
    const behavior = answer && valueAt(answer, 'response.response.behavior');
    if (behavior === 'allow') return yes.id;
    return behavior === 'deny' ? (choiceFor('later') ?? choiceFor('no'))?.id : undefined;
  }

  return {
    interactive: hasDialog,
    choose,
    notify: (message) => say(`planguard: ${plainLine(message)}`),
    answeredId: (message) =>
      message.type === 'control_response' ? valueAt(message, 'response.request_id') : undefined,
    fromEditor,
    fromAgent,
  };
}
