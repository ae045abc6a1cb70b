import type { PolicyInput } from '../policy/input.ts';
import type { Feature, RunSetup } from '../runtime/run.ts';
import { type LoadOptions, loadRules } from './load.ts';
import { checkMode } from './modes.ts';
import { protecting, untrustedNotice } from './run-rules.ts';

/** Most short runs are over by then, and never pay for a watcher. */
const WATCH_AFTER_MS = 300;

const rulesState = () => ({ withheld: 0 });

function loadOptionsOf({ workspace, options }: RunSetup): LoadOptions {
  return { workspace, files: options.rules, gated: options.gated, reuses: true };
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
    setup.stateOf(rulesState).withheld = loaded.withheld;
  },

  start(run) {
    if (run.options.side) return;
    run.onControl('rules.input', () => run.policyInput);
    const { withheld } = run.stateOf(rulesState);
    if (withheld > 0) run.ui.notify(untrustedNotice(withheld));
    const watch = async () => (await import('./reload.ts')).reloadOnChange(run, loadOptionsOf(run), withheld);
    setTimeout(watch, WATCH_AFTER_MS).unref();
  },
};
