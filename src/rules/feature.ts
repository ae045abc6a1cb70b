import type { PolicyInput } from '../policy/input.ts';
import type { Feature, RunSetup } from '../runtime/run.ts';
import type { LinkMemory } from './links.ts';
import { type LoadOptions, loadRules } from './load.ts';
import { checkMode } from './modes.ts';
import { pendingNotice, protecting } from './run-rules.ts';

/** Most short runs are over by then, and never pay for a watcher. */
const WATCH_AFTER_MS = 300;

const rulesState = (): { notice?: string; links: LinkMemory; workspaceModes: Set<string> } => ({
  links: new Map(),
  workspaceModes: new Set(),
});

/** A run in a copy or a worktree has the rules of the original. */
function loadOptionsOf(setup: RunSetup): LoadOptions {
  const { options, policyInput } = setup;
  const workspace = policyInput.places.original ?? setup.workspace;
  return {
    workspace,
    files: options.rules,
    gated: options.gated,
    reuses: true,
    links: setup.stateOf(rulesState).links,
    workspaceModes: setup.stateOf(rulesState).workspaceModes,
  };
}

declare module '../runtime/protocol.ts' {
  interface ControlRequests {
    'rules.input'(): PolicyInput;
  }
}

export const rulesFeature: Feature = {
  async prepare(setup) {
    const loaded = await loadRules(loadOptionsOf(setup));
    checkMode(loaded.rules, setup.policyInput.mode);
    const { policyInput } = setup;
    policyInput.rules = loaded.rules;
    policyInput.places.protectedPaths = protecting(policyInput.places, loaded.files).protectedPaths;
    setup.stateOf(rulesState).notice = pendingNotice(loaded.pending);
  },

  start(run) {
    if (run.options.side) return;
    run.onControl('rules.input', () => run.policyInput);
    const state = run.stateOf(rulesState);
    if (state.notice) run.ui.notify(state.notice);
    run.ui.addPanelAction({
      key: 't',
      label: 'Trust the changed rules',
      available: () => state.notice !== undefined,
      run: async () => (await import('./accept.ts')).offerAcceptance(run),
    });
    const watch = async () => (await import('./reload.ts')).reloadOnChange(run, loadOptionsOf(run), state);
    setTimeout(watch, WATCH_AFTER_MS).unref();
  },
};
