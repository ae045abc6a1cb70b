// Puts a saved change of the rules in force in a live run.
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { PolicyInput, Rule, RuleSet } from '../policy/input.ts';
import { lineageOf } from '../policy/modes.ts';
import { hidesAnything } from '../policy/reads.ts';
import { isStrict } from '../policy/rulebook.ts';
import { codeOf, Failure, messageOf } from '../runtime/failure.ts';
import { machineConfigFolder, userConfigFolder, workspaceRulesFile } from '../runtime/folders.ts';
import { realPlace } from '../runtime/real-place.ts';
import type { Run } from '../runtime/run.ts';
import { heldFolder, outerWorkspaces } from './held.ts';
import { type LoadedRules, type LoadOptions, loadRules } from './load.ts';
import { pendingNotice, protecting } from './run-rules.ts';
import { findSources, type Source } from './sources.ts';
import { trustFile } from './trust.ts';
import { findWatched, type Watched, watchRules } from './watch.ts';

function watchedFor({ workspace, files = [] }: LoadOptions, sources: Source[]): Watched[] {
  const named = [workspaceRulesFile(workspace), trustFile(workspace), ...files.map((file) => resolve(file))];
  const real = [...named, ...sources.map(({ file }) => file)].map((file) => realPlace(file, true));
  const held = [workspace, ...outerWorkspaces(workspace)].map(heldFolder);
  return findWatched([machineConfigFolder, userConfigFolder, ...held, ...named, ...real]);
}

/** A run stays in a mode that the workspace's file no longer gives, and the mode keeps its meaning. */
function keepingMode(rules: RuleSet, now: PolicyInput, workspaceModes = new Set<string>()): RuleSet {
  const lineage = lineageOf(now.rules, now.mode).filter((name) => workspaceModes.has(name));
  if (lineage.every((name) => rules.modes.includes(name))) return rules;
  const parents = [...new Map(now.rules.parents)].filter(([name]) => lineage.includes(name));
  const modes = lineage.includes(now.mode) || new Map(rules.parents).has(now.mode) ? [now.mode] : [];
  return { ...rules, modes: [...new Set([...rules.modes, ...modes])], parents: [...rules.parents, ...parents] };
}

const hidesForWorkspace = (rule: Rule): boolean => rule.origin === 'workspace' && isStrict(rule) && !!rule.reads;

function withoutWorkspaceHiding(set: RuleSet): RuleSet {
  const rest = (rule: Rule): Rule[] => (rule.commands ? [] : [{ ...rule, reads: undefined }]);
  return { ...set, rules: set.rules.flatMap((rule) => (hidesForWorkspace(rule) ? rest(rule) : rule)) };
}

/** Keeps `pending.notice` up to date. */
export function reloadOnChange(run: Run, options: LoadOptions, pending: { notice?: string }): void {
  let [problem, warned, missesReads] = ['', false, false];
  let watched: Watched[] | undefined;
  let stopWatching: (() => Promise<void>) | undefined;
  let queue = Promise.resolve();

  function tell(event: string, reason: string): void {
    run.log({ kind: 'rules', reason, detail: { event } });
    run.ui.notify(reason);
  }

  function cannotWatch(error: unknown): void {
    // A folder that has just gone is found by the next look.
    if (warned || codeOf(error) === 'ENOENT') return;
    warned = true;
    tell('unwatched', `a change of the rules may need a restart: ${messageOf(error)}`);
  }

  /** Returns whether they differ from those in force. What a run can write in the workspace's file never holds up the rest. */
  async function putInForce(loaded: RuleSet): Promise<boolean> {
    const missed = missesReads;
    missesReads = !run.pluginConfig.floor && loaded.rules.some(hidesForWorkspace);
    if (missesReads && !missed)
      tell('rejected', "the workspace's read rules count from the next start: this run started with nothing to hide.");
    const rules = keepingMode(
      missesReads ? withoutWorkspaceHiding(loaded) : loaded,
      run.policyInput,
      options.workspaceModes,
    );
    if (isDeepStrictEqual(rules, run.policyInput.rules)) return false;
    const { mode } = run.policyInput;
    if (!rules.modes.includes(mode)) throw new Failure(`the run is in mode "${mode}", which they no longer define.`);
    if (hidesAnything(rules) && !run.pluginConfig.floor)
      throw new Failure('this run started with nothing to hide, so it does not see reads. Start it again.');
    const change = await run.changePolicy(() => ({ rules }));
    if (!change.applied) throw new Failure(change.reason);
    return true;
  }

  async function apply(loaded: LoadedRules): Promise<void> {
    const [told, notice] = [pending.notice, pendingNotice(loaded.pending)];
    pending.notice = notice;
    const isChanged = await putInForce(loaded.rules);
    if (isChanged || problem) tell('reloaded', 'rules reloaded');
    if (notice && notice !== told) tell('pending', notice);
    problem = '';
  }

  async function protect(sources: Source[]): Promise<void> {
    const { places } = run.policyInput;
    if (protecting(places, sources).protectedPaths.length === new Set(places.protectedPaths).size) return;
    const change = await run.changePolicy((current) => ({ places: protecting(current.places, sources) }));
    if (!change.applied) throw new Failure(change.reason);
  }

  /** A run can break the workspace's file, and that must not keep the user's other rules from counting. */
  async function load(): Promise<LoadedRules> {
    try {
      return await loadRules(options);
    } catch (error) {
      await loadRules({ ...options, asHeld: true })
        .then(({ rules }) => putInForce(rules))
        .catch(() => undefined);
      throw error;
    }
  }

  async function reload(): Promise<void> {
    try {
      const sources = findSources(options.workspace, options.files ?? []);
      await follow(watchedFor(options, sources));
      // First, so that a file that does not load is not the run's to mend.
      await protect(sources);
      await apply(await load());
    } catch (error) {
      if (messageOf(error) !== problem) tell('rejected', `the last good rules stay in force: ${messageOf(error)}`);
      problem = messageOf(error);
      run.ui.setStatus('rules', 'rules not reloaded');
      return;
    }
    run.ui.setStatus('rules', missesReads ? 'read rules need a restart' : undefined);
  }

  async function follow(next: Watched[]): Promise<void> {
    if (isDeepStrictEqual(next, watched)) return;
    await stopWatching?.();
    watched = next;
    stopWatching = await watchRules(
      next,
      () => {
        queue = queue.then(reload);
      },
      cannotWatch,
    );
  }

  queue = reload();
}
