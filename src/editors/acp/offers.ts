// What each side may offer the other, and what the agent may send. The editor never acts for the agent.
import type { CLIENT_METHODS, ClientCapabilities, PROTOCOL_METHODS } from '@agentclientprotocol/sdk/unstable';
import { type Document, isTable } from '../../agents/documents.ts';

type Methods = typeof CLIENT_METHODS & typeof PROTOCOL_METHODS;

/** These only show the user something, or ask. */
const HARMLESS_METHODS: Methods[keyof Methods][] = [
  'session/update',
  'session/request_permission',
  'elicitation/create',
  'elicitation/complete',
  'auth/status_update',
  'quota/status_update',
  '$/cancel_request',
];
const HARMLESS_CAPABILITIES: (keyof ClientCapabilities)[] = ['session', 'subagents', 'plan', 'elicitation'];
/** With this in `_meta`, a way to log in names a program for the editor to run. */
const LOGIN_COMMAND = 'terminal-auth';

export function isHarmless(method: unknown): boolean {
  return HARMLESS_METHODS.some((harmless) => harmless === method);
}

function harmlessOf(capabilities: unknown): Document {
  const given: Document = Object(capabilities);
  const kept = Object.fromEntries(HARMLESS_CAPABILITIES.map((name) => [name, given[name]]));
  return isTable(given._meta) ? { ...kept, _meta: { ...given._meta, [LOGIN_COMMAND]: undefined } } : kept;
}

/** The parameters of the editor's `initialize`, in either version's form. */
export function editorsOffer({ clientCapabilities, capabilities, ...rest }: Document): Document {
  const withdrawn: ClientCapabilities = { fs: { readTextFile: false, writeTextFile: false }, terminal: false };
  return {
    ...rest,
    clientCapabilities: { ...harmlessOf(clientCapabilities), ...withdrawn },
    capabilities: capabilities && harmlessOf(capabilities),
  };
}

/** A result or an error's data, with only those ways to log in that the agent performs itself. */
export function withOwnLogins(body: unknown): unknown {
  if (!isTable(body) || body.authMethods === undefined) return body;
  const isOwn = ({ type = 'agent', _meta }: Document): boolean =>
    type === 'agent' && !(LOGIN_COMMAND in Object(_meta)) && Object(_meta).type !== 'terminal';
  return { ...body, authMethods: [body.authMethods].flat().filter(isTable).filter(isOwn) };
}
