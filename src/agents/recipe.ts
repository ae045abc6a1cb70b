// What a launch starts from: the user's command and settings, and what the profile makes of them.
import { Failure } from '../runtime/failure.ts';
import type { RunSetup } from '../runtime/run.ts';
import { readSettings, type SettingsLayer } from './access.ts';
import { type Arguments, hasFlag, parseArguments } from './arguments.ts';
import { givenThrough } from './carriers.ts';
import { refuseContainer } from './container.ts';
import { type Document, documentWith, mergeDocuments, valueAt } from './documents.ts';
import { fileTools } from './hook-settings.ts';
import { type Recipe, startsConversation } from './launch.ts';
import { relaysOf } from './relay.ts';
import { sandboxInUse } from './sandbox.ts';
import { sandboxRules, withheldVariables } from './sandbox-paths.ts';
import type { Profile } from './schema.ts';
import { installedVersion, isAtLeast, wrappedVersion } from './version.ts';

/** Undefined when the agent would not call a hook. */
function toolsToHook({ hooks }: Profile, parsed: Arguments, settings: Document): string[] | undefined {
  const areOff =
    !hooks ||
    hasFlag(parsed, hooks.off_flags) ||
    hooks.off_variables?.some((name) => process.env[name] || valueAt(settings, `env.${name}`)) ||
    Object.entries(hooks.off_settings ?? {}).some(([key, value]) => valueAt(settings, key) === value);
  if (areOff) return undefined;
  return [...[hooks.enter_plan, hooks.exit_plan].filter((tool) => tool !== undefined), ...fileTools(hooks)];
}

function checkConflicts({ name, conflicts = {} }: Profile, settings: Document): void {
  for (const [key, reason] of Object.entries(conflicts)) {
    if (valueAt(settings, key))
      throw new Failure(`${name}'s settings have ${key} on: ${reason}. Set it to false there.`);
  }
}

/** `start` is where the agent's own arguments begin. It also tells the policy of a sandbox that is replaced. */
export function firstRecipe(
  setup: RunSetup,
  profile: Profile,
  start: number,
): Omit<Recipe, 'save' | 'fileText'> & { layers: SettingsLayer[] } {
  const { argv, cwd } = setup.launch;
  const parsed = parseArguments(argv.slice(start), profile);
  const converses = startsConversation(profile, parsed);
  const carriers = converses ? Object.entries(profile.carriers ?? {}) : [];
  const given = Object.fromEntries(carriers.map(([name, carrier]) => [name, givenThrough(carrier, parsed, cwd)]));
  const layers = readSettings(profile, setup.policyInput.places, parsed);
  layers.push({ document: given.settings ?? {}, isProjects: false });
  const effective = mergeDocuments(...layers.map(({ document }) => document));
  if (converses) checkConflicts(profile, effective);
  if (converses && !setup.options.side) refuseContainer(profile, parsed, layers, setup.policyInput.places);

  const replaced = sandboxInUse(profile, parsed, layers, setup.workspace);
  if (replaced) setup.policyInput.agent.replacedSandbox = replaced;
  if (replaced) {
    setup.policyInput.agent.rules = sandboxRules(profile, layers, setup.policyInput.places);
    setup.policyInput.agent.withheld = withheldVariables(profile, layers);
  }
  const sandbox = replaced && profile.sandbox;
  const since = profile.hooks?.blocks_since;
  const [command, { wraps }] = [argv[start - 1] ?? '', profile];
  const version =
    since && (wraps ? wrappedVersion(command, profile, setup.launch) : installedVersion(command, setup.launch));
  return {
    profile,
    head: argv.slice(0, start),
    words: argv.slice(start),
    cwd,
    given,
    effective,
    layers,
    replacedFlags: [...(profile.arguments?.dropped ?? []), ...(sandbox?.flag ? [sandbox.flag] : [])],
    context: [],
    settings: sandbox ? { settings: documentWith(sandbox.setting, sandbox.off) } : {},
    arguments: sandbox?.flag ? [`${sandbox.flag}=${sandbox.off}`] : [],
    relays: relaysOf(setup),
    blocksOnFailure: since && version ? isAtLeast(version, since) : undefined,
    hookedTools: converses && !setup.options.side ? toolsToHook(profile, parsed, effective) : undefined,
  };
}
