// Stands in a conversation of the Agent Client Protocol, version 1 or 2.

import { agentOf } from '../../agents/agent.ts';
import { type Document, isTable, valueAt } from '../../agents/documents.ts';
import { messageOf } from '../../runtime/failure.ts';
import { isReserved } from '../authority.ts';
import type { Ends, Filter } from '../conversation.ts';
import { firstText } from '../prompt-text.ts';
import { refuseRequest } from '../refusal.ts';
import { editorsOffer, isHarmless, withOwnLogins } from './offers.ts';
import { guardedOpening } from './opening.ts';
import { MODE_OPTION, modeState, otherOptions } from './picker.ts';
import { type Session, Threads } from './thread.ts';

const OPENINGS = ['session/new', 'session/load', 'session/resume', 'session/fork'];
const ENDINGS = ['session/close', 'session/delete'];
const [METHOD_NOT_FOUND, INVALID_PARAMS] = [-32601, -32602];
const jsonrpc = '2.0';

export function acpFilter(ends: Ends): Filter {
  const { run, authority } = ends;
  const threads = new Threads(ends);
  const { sessions } = threads;
  /** The editor's requests that the agent has yet to answer. It may answer no other. */
  const pending = new Map<unknown, { method: string; sessionId: string }>();
  let offeredVersion = 1;

  /** An agent that has no other way to hear of the mode and the plan gets it with the user's message. */
  function withNews(prompt: unknown, session: Session): unknown {
    const agent = agentOf(run);
    if (!agent.hearsOnlyMessages || !Array.isArray(prompt) || /^\//.test(prompt[0]?.text)) return prompt;
    const [text, { told }] = [agent.turnText(), session];
    session.told = text;
    return text === told ? prompt : [...prompt, { type: 'text', text }];
  }

  /** The parameters that go on to the agent; or planguard's own result. */
  async function handle(method: string, params: Document): Promise<{ params: Document } | { result: object }> {
    const session = sessions.get(String(params.sessionId));
    if (method === 'initialize') {
      offeredVersion = Number(params.protocolVersion) || 1;
      return { params: editorsOffer(params) };
    }
    if (method === 'session/set_mode') {
      await authority.setMode(params.modeId);
      return { result: {} };
    }
    if (method === 'session/set_config_option' && params.configId === MODE_OPTION) {
      await authority.setMode(params.value);
      return { result: { configOptions: threads.optionsOf(session) } };
    }
    if (OPENINGS.includes(method)) {
      const opening = await guardedOpening(run, params, threads.version);
      if (!Array.isArray(params.configOptions)) return { params: opening };
      const first = params.configOptions.find((option) => option?.configId === MODE_OPTION);
      if (first) await authority.setMode(first.value);
      return { params: { ...opening, configOptions: otherOptions(params.configOptions) } };
    }
    if (ENDINGS.includes(method)) sessions.delete(String(params.sessionId));
    if (method !== 'session/prompt') return { params };
    run.events.emit('userPrompt', firstText(params.prompt));
    if (!session) return { params };
    threads.beginTurn(String(params.sessionId), session);
    const prompt = withNews(params.prompt, session);
    return { params: prompt === params.prompt ? params : { ...params, prompt } };
  }

  async function fromEditor(message: Document): Promise<object | undefined> {
    const { id, method } = message;
    if (typeof method !== 'string') return message;
    const params = isTable(message.params) ? message.params : {};
    try {
      const handled = await handle(method, params);
      if ('params' in handled) {
        if (id !== undefined) pending.set(id, { method, sessionId: String(params.sessionId) });
        return handled.params === params ? message : { ...message, ...handled };
      }
      if (id !== undefined) ends.toEditor({ jsonrpc, id, ...handled });
    } catch (error) {
      const failure = { code: INVALID_PARAMS, message: `planguard: ${messageOf(error)}` };
      if (id !== undefined) ends.toEditor({ jsonrpc, id, error: failure });
    }
    return undefined;
  }

  async function endTurn(session: Session | undefined): Promise<void> {
    // So that the turn's last refusals are shown in it.
    await run.callBroker('flush').catch(() => {});
    if (session) session.isBusy = false;
    run.events.emit('turnEnd');
  }

  function withOptions(body: Document, session: Session = {}): Document {
    session.options = otherOptions(body.configOptions);
    return { ...body, configOptions: threads.optionsOf(session) };
  }

  function opened({ modes, ...result }: Document, asked: string): Document {
    const session: Session = {};
    sessions.set(String(result.sessionId ?? asked), session);
    if (threads.version >= 2) return withOptions(result, session);
    return { ...(result.configOptions ? withOptions(result, session) : result), modes: modeState(run.policyInput) };
  }

  async function answer({ id, result, error }: Document): Promise<object | undefined> {
    const request = pending.get(id);
    if (!request) return undefined;
    pending.delete(id);
    const { method, sessionId } = request;
    if (method === 'session/prompt' && (threads.version < 2 || error)) await endTurn(sessions.get(sessionId));
    if (isTable(error)) return { jsonrpc, id, error: { ...error, data: withOwnLogins(error.data) } };
    const body: Document = Object(result);
    if (method === 'initialize') threads.version = Math.min(Number(body.protocolVersion) || 1, offeredVersion);
    if (OPENINGS.includes(method)) return { jsonrpc, id, result: opened(body, sessionId) };
    if (body.configOptions) return { jsonrpc, id, result: withOptions(body, sessions.get(sessionId)) };
    return { jsonrpc, id, result: withOwnLogins(result) ?? null };
  }

  async function update(params: Document): Promise<Document | undefined> {
    const change: Document = Object(params.update);
    const session = sessions.get(String(params.sessionId));
    if (change.sessionUpdate === 'current_mode_update' || isReserved(change.toolCallId)) return undefined;
    if (change.sessionUpdate === 'config_option_update') return { ...params, update: withOptions(change, session) };
    if (change.sessionUpdate === 'state_update' && change.state === 'idle') await endTurn(session);
    return params;
  }

  async function refuse(id: unknown, method: unknown, { path, command, args }: Document): Promise<undefined> {
    // An unknown notification asks for nothing, and is only dropped.
    if (id === undefined && !/^(fs|terminal)\//.test(String(method))) return undefined;
    const argv = typeof command === 'string' ? [command, ...(Array.isArray(args) ? args.map(String) : [])] : undefined;
    const writes = method === 'fs/write_text_file';
    const message = refuseRequest(run, String(method), {
      path: typeof path === 'string' ? path : undefined,
      argv,
      writes,
    });
    if (isId(id)) await ends.toAgent({ jsonrpc, id, error: { code: METHOD_NOT_FOUND, message } });
    return undefined;
  }

  async function fromAgent(message: Document): Promise<object | undefined> {
    const { id, method } = message;
    if (method === undefined) return answer(message);
    const given: Document = Object(message.params);
    const ids = [
      id,
      given.requestId,
      ...['toolCall', 'subject.toolCall'].map((at) => valueAt(given, `${at}.toolCallId`)),
    ];
    if (!isHarmless(method) || ids.some(isReserved) || (id !== undefined && !isId(id)))
      return refuse(id, method, given);
    const params = method === 'session/update' ? await update(given) : given;
    return params && { jsonrpc, id, method, params };
  }

  return {
    get interactive() {
      return sessions.size > 0;
    },
    choose: (question) => threads.choose(question),
    notify: (message) => threads.notify(message),
    answeredId: ({ id, method }) => (method === undefined ? id : undefined),
    fromEditor,
    fromAgent,
  };
}

const isId = (id: unknown): boolean => typeof id === 'string' || typeof id === 'number';
