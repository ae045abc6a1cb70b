// The settings that make an agent call planguard at each turn, and before some of its tools.
import type Crypto from 'node:crypto';
import { canonical, type Document, valueAt } from './documents.ts';
import type { Relays } from './relay.ts';
import type { Profile } from './schema.ts';

export type HookEvent = 'turn' | 'tool';

/** In seconds. A tool's hook waits for the user, who may be reviewing a plan. */
const TIMEOUTS = { turn: 60, tool: 7 * 24 * 3600 };

export function hookLine(relays: Relays, event: HookEvent): string {
  return relays[event].argv.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
}

/** Codex runs a hook only when its settings hold this digest of it. */
function digestOf(label: string, group: { hooks: Document[] }): string {
  const hooks = group.hooks.map((hook) => ({ ...hook, async: false }));
  const { createHash }: typeof Crypto = require('node:crypto');
  return `sha256:${createHash('sha256')
    .update(canonical({ event_name: label, ...group, hooks }))
    .digest('hex')}`;
}

/** `earlier` are the launch's other settings, whose hooks come first. */
export function hookSettings(
  names: NonNullable<Profile['hooks']>,
  relays: Relays,
  tools: string[],
  earlier: Document,
): Document {
  const [hooks, state]: [Document, Document] = [{}, {}];
  for (const event of tools.length > 0 ? (['turn', 'tool'] as const) : (['turn'] as const)) {
    const hook = { type: 'command', command: hookLine(relays, event), timeout: TIMEOUTS[event] };
    const group =
      event === 'turn'
        ? { hooks: [hook] }
        : { matcher: `^(${tools.join('|')})$`, hooks: [{ ...hook, onFailure: 'block' }] };
    hooks[names[event]] = [group];
    if (!names.trust_source) continue;
    const label = names[event].replace(/\B[A-Z]/g, '_$&').toLowerCase();
    const index = (valueAt(earlier, `hooks.${names[event]}`) as unknown[] | undefined)?.length ?? 0;
    state[`${names.trust_source}:${label}:${index}:0`] = { trusted_hash: digestOf(label, group) };
  }
  return { hooks: names.trust_source ? { ...hooks, state } : hooks };
}
