// What a run hid in its workspace, kept in its folder, so that a later `diff` or `btw` leaves it out too.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { PolicyInput } from '../policy/input.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { isStrict, openRulebook } from '../policy/rulebook.ts';
import { type RunInfo, runFolder, saveFile } from '../runtime/runs.ts';

interface HiddenRecord {
  v: 1;
  /** Absolute globs, in the tree that the run worked in. */
  ruled: string[];
  stores: string[];
  shown: string[];
}

const fileOf = (runId: string): string => join(runFolder(runId), 'hidden.json');

export function recordHidden(runId: string, input: PolicyInput): void {
  const [{ workspace, original = workspace }, reads] = [input.places, openRulebook(input).reads()];
  const entries = [...new Set([workspace, original])].flatMap((top) => [...reads.findBelow(top)]);
  const stores = input.rules.settings.secrets.hide ? (input.places.stores ?? []) : [];
  const record: HiddenRecord = {
    v: 1,
    ruled: entries.flatMap(({ rule, glob }) => (isStrict(rule) ? `${glob}/**` : [])),
    stores: stores.flatMap(({ hidden }) => hidden),
    shown: stores.flatMap(({ shown }) => shown),
  };
  saveFile(fileOf(runId), JSON.stringify(record));
}

export const hasRecordedHidden = (runId: string): boolean => existsSync(fileOf(runId));

/** A test of paths relative to the workspace. */
export function hiddenIn({ id, tree, workspace }: RunInfo): (path: string) => boolean {
  if (!hasRecordedHidden(id)) return () => false;
  const { ruled, stores, shown }: HiddenRecord = JSON.parse(readFileSync(fileOf(id), 'utf8'));
  const [isRuled, isStore, isShown] = [pathMatcher(ruled), pathMatcher(stores), pathMatcher(shown)];
  const isHidden = (path: string) => isRuled(path) || (isStore(path) && !isShown(path));
  return (path) => [tree ?? workspace, workspace].some((top) => isHidden(join(top, path)));
}
