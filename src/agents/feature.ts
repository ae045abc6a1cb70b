import type { Feature } from '../runtime/run.ts';
import { expandAll } from './access.ts';
import { agentOf, createAgent } from './agent.ts';
import { installOpener, pageOpener } from './browser.ts';
import { GUARD_CONTEXT } from './context.ts';
import { documentWith, fill } from './documents.ts';
import { findHooks } from './find-hooks.ts';
import { allowAddedFolders, unpackPrivately } from './folders.ts';
import { hookLine } from './hook-settings.ts';
import { serveHooks } from './hooks.ts';
import { adopt, type Session, serveIdentity } from './identity.ts';
import { loadCatalog, pickProfile } from './profiles.ts';
import { relaysOf } from './relay.ts';
import { carryTrustOver } from './trust.ts';
import { confirmGuesses, watchNeeds } from './unknown-agent.ts';

const agentsState = (): { session?: Session } => ({});

export const agentsFeature: Feature = {
  async prepare(setup) {
    const catalog = await loadCatalog(setup.launch.argv);
    const picked = pickProfile(catalog, setup.launch.argv, setup.options.profile);
    const agent = createAgent(setup, picked);
    if (agent.isShell) return;
    const session: Session = { catalog, identity: { names: [] }, guesses: new Map() };
    setup.stateOf(agentsState).session = session;
    Object.assign(setup.policyInput.agent, adopt(setup, session, picked.names, picked.profile, agent.userSettings));
    allowAddedFolders(setup, picked);
    unpackPrivately(setup, picked);
    const [{ common }, relays] = [catalog, relaysOf(setup)];
    const { openers, programs } = common.desktop;
    const opener = setup.options.side ? undefined : installOpener(setup, openers);
    setup.pluginConfig.roles = {
      identity: session.identity,
      launchers: common.launchers,
      knownAgents: [...common.launchers.agents, ...catalog.profiles.flatMap(({ commands }) => commands)],
      configurableHelpers: common.helpers.configurable,
      desktopHelpers: programs,
      relays: Object.values(relays).map(({ argv }) => argv),
      hookLines: [hookLine(relays, 'turn'), hookLine(relays, 'tool')],
      opener,
    };
    setup.pluginConfig.hooks = await findHooks(setup, agent);
    setup.pluginConfig.relay = relays;
    setup.pluginConfig.desktop = { openers, opener };
    carryTrustOver(setup, agent);
    for (const { setting, rule, paths } of picked.profile?.tool_rules ?? []) {
      const rules = expandAll(paths, setup.policyInput.places).map((path) => fill(rule, { path }));
      agent.addSettings(documentWith(setting, rules));
    }
    agent.addContext(GUARD_CONTEXT);
    agent.preloadContext();
  },

  start(run) {
    const [session, agent] = [run.stateOf(agentsState).session, agentOf(run)];
    if (!session) return;
    serveHooks(run, agent);
    confirmGuesses(run, session.guesses);
    session.needs = watchNeeds(run, session.guesses);
    const openPage = pageOpener(run, session.catalog.common.desktop.openers);
    run.onBroker('agents.open', openPage);
    serveIdentity(run, session);
    // Later features may have changed the mode, or added what each turn is told.
    queueMicrotask(() => agent.refreshContext());
    for (const event of ['mode', 'policy', 'userPrompt'] as const) run.events.on(event, () => agent.refreshContext());
  },

  finish: (run) => run.stateOf(agentsState).session?.needs?.(),
};
