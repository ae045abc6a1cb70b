// An agent's own sandbox can't start under the floor. planguard switches it off, and takes on what it kept out.
import type { AgentAccess } from '../policy/types.ts';
import { type Arguments, hasFlag, valuesOf } from './arguments.ts';
import { type Document, valueAt } from './documents.ts';
import type { Profile } from './schema.ts';

/** Undefined when the agent would have run without a sandbox. */
export function sandboxInUse(
  { sandbox }: Profile,
  given: Arguments,
  settings: Document,
): AgentAccess['replacedSandbox'] {
  if (!sandbox || hasFlag(given, sandbox.off_flags)) return undefined;
  const level = valuesOf(given, sandbox.flag).at(-1) ?? valueAt(settings, sandbox.setting) ?? sandbox.default;
  if (level === undefined || level === sandbox.off) return undefined;
  const writes = level === sandbox.read_only;
  return { network: writes || valueAt(settings, sandbox.network_setting) !== true, writes };
}
