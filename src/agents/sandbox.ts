// An agent's own sandbox can't start under the floor. planguard switches it off, and takes on what it kept out.
import { hostPattern } from '../policy/host-names.ts';
import type { AgentAccess } from '../policy/types.ts';
import { Failure } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';
import type { SettingsLayer } from './access.ts';
import { type Arguments, hasFlag, valuesOf } from './arguments.ts';
import { entriesOf, fill, mergeDocuments, valueAt, valueUnder } from './documents.ts';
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

function hostsIn(sandbox: NonNullable<Profile['sandbox']>, layers: SettingsLayer[], word: 'allow' | 'deny'): string[] {
  const settings = mergeDocuments(...layers.map(({ document }) => document));
  const valuesAt = (keys: string[] = []) => fill(keys, settings).map((key) => valueAt(settings, `${key}`) ?? []);
  const hosts = [
    ...valuesAt(word === 'allow' ? sandbox.allowed_hosts : sandbox.denied_hosts).flat(),
    ...valuesAt(sandbox.host_tables).flatMap((table) =>
      entriesOf(table).flatMap(([host, value]) => (value === word ? host : [])),
    ),
  ].map(String);
  return hosts.flatMap((host) => {
    // `**.` is a domain and all below it.
    const patterns = (host.startsWith('**.') ? [host.slice(3), host.slice(1)] : [host]).flatMap(
      (one) => hostPattern(one) ?? [],
    );
    if (patterns.length > 0 || word === 'allow') return patterns;
    throw new Failure(
      `the agent's sandbox refuses the host "${plainLine(host)}", which planguard can't carry over. Write it there as NAME or *.DOMAIN.`,
    );
  });
}

/** Undefined when the agent would have run without a sandbox. A project's settings can only tighten it. */
export function sandboxInUse(
  { sandbox }: Profile,
  given: Arguments,
  layers: SettingsLayer[],
  workspace: string,
): Limits {
  if (!sandbox || hasFlag(given, sandbox.off_flags)) return undefined;
  const own = layers.filter(({ isProjects }) => !isProjects);
  const found = [layers, own].flatMap((some) => limitsOf(sandbox, given, some, workspace) ?? []);
  if (found.length === 0) return undefined;
  const writes = found.some((limits) => limits.writes);
  const allowed = writes ? [] : hostsIn(sandbox, own, 'allow');
  const denied = [...new Set([layers, own].flatMap((some) => hostsIn(sandbox, some, 'deny')))];
  return {
    // With a list of allowed hosts, it kept commands from all others.
    network: found.some(({ network }) => network) || allowed.length > 0,
    writes,
    ...(allowed.length > 0 && { allowedHosts: allowed }),
    ...(denied.length > 0 && { deniedHosts: denied }),
  };
}
