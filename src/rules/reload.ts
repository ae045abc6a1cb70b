// Puts a saved change of the rules in force in a live run.
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { hidesAnything } from '../policy/reads.ts';
import { codeOf, Failure, messageOf } from '../runtime/failure.ts';
import { machineConfigFolder, userConfigFolder, workspaceRulesFile } from '../runtime/folders.ts';
import { realPlace } from '../runtime/real-place.ts';
import type { Run } from '../runtime/run.ts';
import { heldFolder } from './held.ts';
import { type LoadedRules, type LoadOptions, loadRules } from './load.ts';
import { pendingNotice, protecting } from './run-rules.ts';
import { findSources, type Source } from './sources.ts';
import { trustFile } from './trust.ts';
import { findWatched, type Watched, watchRules } from './watch.ts';

function watchedFor({ workspace, files = [] }: LoadOptions, sources: Source[]): Watched[] {
  const named = [workspaceRulesFile(workspace), trustFile(workspace), ...files.map((file) => resolve(file))];
  const real = [...named, ...sources.map(({ file }) => file)].map((file) => realPlace(file, true));
  return findWatched([machineConfigFolder, userConfigFolder, heldFolder(workspace), ...named, ...real]);
}

/** Keeps `pending.notice` up to date. */
export function reloadOnChange(run: Run, options: LoadOptions, pending: { notice?: string }): void {
  let [problem, warned] = ['', false];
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

  /** Returns whether they differ from those in force. */
  async function putInForce(rules: LoadedRules['rules']): Promise<boolean> {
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
    run.ui.setStatus('rules', undefined);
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
