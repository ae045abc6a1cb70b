// The folders that an agent's command and profile add to a run.
import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { escapeGlob } from '../policy/globs.ts';
import { isWithin } from '../policy/paths.ts';
import { fixedPartOf } from '../policy/rule-paths.ts';
import { resolveExisting } from '../runtime/places.ts';
import type { Feature, RunSetup } from '../runtime/run.ts';
import { expandAll } from './access.ts';
import { parseArguments, valuesOf, wordsOf } from './arguments.ts';
import { fill } from './documents.ts';
import { loadCatalog, type Picked, pickProfile } from './profiles.ts';
import { installedVersion } from './version.ts';

/** A folder that the user gave the agent to work in is open to `agent` mode. The home folder is too much for that. */
export function allowAddedFolders({ launch, policyInput }: RunSetup, { profile, start }: Picked): void {
  const { places, allowances, agent } = policyInput;
  const flags = profile?.arguments?.folders;
  if (!flags || agent.replacedSandbox?.writes) return;
  const given = parseArguments(launch.argv.slice(start), profile);
  for (const value of flags.flatMap((flag) => valuesOf(given, flag))) {
    const folder = resolveExisting(resolve(launch.cwd, value));
    const isBeside = !isWithin(places.home, folder) && !isWithin(folder, places.workspace);
    if (isBeside && statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      allowances.push({ kind: 'write', glob: `${escapeGlob(folder)}/**`, modes: ['agent'] });
  }
}

/** No run may put code where a later start finds it. So unless the user's own start has, it unpacks for this run alone. */
export function unpackPrivately({ launch, policyInput }: RunSetup, { profile, start }: Picked): void {
  const { unpacks } = profile ?? {};
  if (!unpacks) return;
  const version = installedVersion(launch.argv[start - 1] ?? '', launch) ?? '';
  const done = expandAll([fill(unpacks.done, { version, arch: process.arch })], policyInput.places);
  if (done.map(fixedPartOf).some(existsSync)) return;
  const folder = join(dirname(policyInput.places.temp), 'agent');
  mkdirSync(folder);
  policyInput.agent.state.push(`${escapeGlob(folder)}/**`);
  launch.env[unpacks.variable] = folder;
}

/** An agent could make its worktree only in a writing mode, so its option for one becomes planguard's. */
export const worktreeOptionFeature: Feature = {
  async prepare({ id, launch, options }) {
    if (!launch.argv.some((word) => /^(-w|--worktree)/.test(word))) return;
    const { profile, start } = pickProfile(await loadCatalog(launch.argv), launch.argv, options.profile);
    const { items, tail } = parseArguments(launch.argv.slice(start), profile);
    const option = items.findLast(({ flag }) => flag !== undefined && flag === profile?.arguments?.worktree);
    if (!option) return;
    options.worktree ??= option.values[0] ?? `worktree-${id}`;
    launch.argv = [
      ...launch.argv.slice(0, start),
      ...wordsOf(items.filter(({ flag }) => flag !== option.flag)),
      ...tail,
    ];
  },
};
