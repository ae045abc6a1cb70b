// An agent's own sandbox can't start under the floor. planguard switches it off, and takes on what it kept out.
import type { AgentAccess } from '../policy/types.ts';
import type { SettingsLayer } from './access.ts';
import { type Arguments, hasFlag, valuesOf } from './arguments.ts';
import { fill, mergeDocuments, valueAt, valueUnder } from './documents.ts';
import type { Profile } from './schema.ts';

type Limits = AgentAccess['replacedSandbox'];

function limitsOf(
  sandbox: NonNullable<Profile['sandbox']>,
  given: Arguments,
  layers: SettingsLayer[],
  workspace: string,
): Limits {
  const settings = mergeDocuments(...layers.map(({ document }) => document));
  const holds = (path: string[]) => valueUnder(settings, path.slice(0, -1)) === path.at(-1);
  const byDefault = fill(sandbox.read_only_when ?? [], { workspace }).some(holds) ? sandbox.read_only : sandbox.default;
  const level =
    valuesOf(given, sandbox.flag).at(-1) ??
    process.env[sandbox.variable ?? ''] ??
    valueAt(settings, sandbox.setting) ??
    byDefault;
  if (level === undefined || level === sandbox.off) return undefined;
  const writes = level === sandbox.read_only;
  return { network: writes || valueAt(settings, sandbox.network_setting) !== true, writes };
}

/** Undefined when the agent would have run without a sandbox. A project's settings can only tighten it. */
export function sandboxInUse(
  { sandbox }: Profile,
  given: Arguments,
  layers: SettingsLayer[],
  workspace: string,
): Limits {
  if (!sandbox || hasFlag(given, sandbox.off_flags)) return undefined;
  const found = [layers, layers.filter(({ isProjects }) => !isProjects)].flatMap(
    (some) => limitsOf(sandbox, given, some, workspace) ?? [],
  );
  if (found.length === 0) return undefined;
  return { network: found.some(({ network }) => network), writes: found.some(({ writes }) => writes) };
}
