// The settings that make an agent call planguard at each turn, and before some of its tools.
import type Crypto from 'node:crypto';
import { canonical, type Document, valueAt } from './documents.ts';
import type { Relays } from './relay.ts';
import type { Profile } from './schema.ts';

export type HookEvent = 'turn' | 'tool';

/** In seconds. A tool's hook waits for the user, who may be reviewing a plan. */
const TIMEOUTS = { turn: 60, tool: 7 * 24 * 3600 };

/** Any agent stops a tool for status 2 with a message, so the shell turns the relay's death into that. */
const OR_STOP = ` && exit 0; echo 'planguard: its hook failed, so the tool was stopped.' >&2; exit 2`;

export function hookLine(relays: Relays, event: HookEvent): string {
  const words = relays[event].argv.map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  return words.join(' ') + (event === 'tool' ? OR_STOP : '');
}

export function fileTools({ edits, patches }: NonNullable<Profile['hooks']>): string[] {
  return Object.keys({ ...edits, ...patches });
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
  { relays, blocksOnFailure }: { relays: Relays; blocksOnFailure: boolean | undefined },
  tools: string[],
  earlier: Document,
): Document {
  const [hooks, state]: [Document, Document] = [{}, {}];
  // A Codex that does not know the field leaves it out of its digest, and would then never run the hook.
  const onFailure = (blocksOnFailure ?? !names.trust_source) && { onFailure: 'block' };
  const add = (name: string, event: HookEvent, watched?: string[]): void => {
    const hook = { type: 'command', command: hookLine(relays, event), timeout: TIMEOUTS[event] };
    const group = watched ? { matcher: `^(${watched.join('|')})$`, hooks: [hook] } : { hooks: [hook] };
    if (name === names.tool) Object.assign(hook, onFailure);
    hooks[name] = [group];
    if (!names.trust_source) return;
    const label = name.replace(/\B[A-Z]/g, '_$&').toLowerCase();
    const index = (valueAt(earlier, `hooks.${name}`) as unknown[] | undefined)?.length ?? 0;
    state[`${names.trust_source}:${label}:${index}:0`] = { trusted_hash: digestOf(label, group) };
  };
  add(names.turn, 'turn');
  if (tools.length > 0) add(names.tool, 'tool', tools);
  if (names.approval && fileTools(names).length > 0) add(names.approval, 'tool', fileTools(names));
  if (names.failure && blocksOnFailure && fileTools(names).length > 0) add(names.failure, 'tool', fileTools(names));
  return { hooks: names.trust_source ? { ...hooks, state } : hooks };
}
