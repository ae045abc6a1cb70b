// Which program is the agent, and what that lets it reach.
import type { AgentAccess } from '../policy/types.ts';
import type { Run, RunSetup } from '../runtime/run.ts';
import type { Identity } from '../trust/roles.ts';
import { accessOf, readSettings, stateOf } from './access.ts';
import type { Document } from './documents.ts';
import { findLocalPorts, noteModelHosts } from './ports.ts';
import { guessedProfile, profileFor } from './profiles.ts';
import type { Catalog, Profile } from './schema.ts';
import { scriptsNamed } from './scripts.ts';
import type { Guesses } from './unknown-agent.ts';
import { watchesOf } from './watches.ts';

export interface Session {
  catalog: Catalog;
  identity: Identity;
  guesses: Guesses;
  needs?: () => Promise<string[]>;
}

/** Takes a program for the agent, and gives what the agent may then reach. */
export function adopt(
  setup: RunSetup,
  session: Session,
  names: string[],
  known?: Profile,
  settings?: Document[],
): AgentAccess {
  const { catalog, identity, guesses } = session;
  const { places, agent: before, hosts } = setup.policyInput;
  const profile = known ?? guessedProfile(catalog, names[0] ?? '');
  const state = stateOf(profile, places);
  if (known) guesses.clear();
  else guesses.set(profile.name, state);
  session.identity = {
    names: [
      ...new Set([...identity.names, ...names, ...profile.commands, ...(profile.wraps ? [profile.extends ?? ''] : [])]),
    ],
    profile: known,
  };
  const sources = {
    env: setup.launch.env,
    argv: setup.options.command,
    settings: settings ?? readSettings(profile, places).map(({ document }) => document),
  };
  // What comes with the workspace names no host. The last of the given settings are those of the command line.
  const own = readSettings(profile, places).flatMap(({ document, isProjects }) => (isProjects ? [] : [document]));
  if (hosts)
    noteModelHosts(hosts, profile, catalog.common, { ...sources, settings: [...own, ...(settings?.slice(-1) ?? [])] });
  return {
    ...before,
    ...accessOf(profile, places),
    state: known ? [...before.state, ...state] : before.state,
    watches: [...(before.watches ?? []), ...watchesOf(profile, catalog.common)],
    likelyState: [...guesses.values()].flat(),
    localPorts: [...before.localPorts, ...findLocalPorts(profile, catalog.common, sources)],
  };
}

export function serveIdentity(run: Run, session: Session): void {
  run.onBroker('trust.namedScripts', () => scriptsNamed(run.policyInput.agent.watches ?? [], run.policyInput.places));
  // Behind a wrapper or a package runner, the agent's name shows only when it starts.
  run.onBroker('trust.identified', async ({ names }) => {
    await run.changePolicy(({ hosts }) => ({
      agent: adopt(run, session, names, profileFor(session.catalog, names)),
      hosts,
    }));
    return session.identity;
  });
}
