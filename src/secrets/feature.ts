// Sets a run up to hide files: finds the stores, and lays out the floor under its reads.
import { mkdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import table from '../../rules/secrets.json';
import { agentOf } from '../agents/agent.ts';
import { mergeDocuments, valueAt } from '../agents/documents.ts';
import { escapeGlob } from '../policy/globs.ts';
import type { PolicyInput } from '../policy/input.ts';
import { hidesAnything } from '../policy/reads.ts';
import { expandPath, fixedPartOf } from '../policy/rule-paths.ts';
import { resolveExisting } from '../runtime/places.ts';
import type { Feature, RunSetup } from '../runtime/run.ts';
import { findReadable, readableAt } from './floor.ts';
import { guardLogins } from './login-guard.ts';
import { hasRecordedHidden, recordHidden } from './record.ts';
import { withStores } from './stores.ts';

const SPARE_FOLDERS = 24;

/** The stores that the agent needs to reach its model, as on Bedrock or Vertex. */
function storesOfAgent(setup: RunSetup): string[] {
  const settings = mergeDocuments({ env: setup.launch.env }, ...agentOf(setup).userSettings);
  const holds = ([key, pattern]: [string, string | undefined]) => {
    const value = valueAt(settings, key);
    return value !== undefined && new RegExp(`^(${pattern})$`).test(String(value));
  };
  return table.stores
    .filter(({ agentWhen = {} }) => Object.entries<string | undefined>(agentWhen).some(holds))
    .map(({ name }) => name);
}

/** What is hidden from every process in every mode. The floor could not show any other file to those who may run it. */
function alwaysHidden({ rules, places }: PolicyInput): string[] {
  const patterns = rules.rules.flatMap(({ effect, reads = [], commands, roles, modes }) =>
    effect === 'deny' && !commands && !roles && !modes ? reads : [],
  );
  const stores = rules.settings.secrets.hide ? (places.stores ?? []) : [];
  return [
    ...stores.flatMap(({ hidden }) => hidden),
    // Whole, as later runs add to these folders.
    ...(places.copies?.hidden ?? []).map((glob) => `${escapeGlob(fixedPartOf(glob))}/**`),
    ...patterns.flatMap((pattern) => expandPath(pattern, places) ?? []),
  ];
}

const sparesFolder = (setup: RunSetup): string => join(resolveExisting(setup.folder), 'spare');

export const secretsFeature: Feature = {
  prepare(setup) {
    const { policyInput: input } = setup;
    if (!hidesAnything(input.rules, input.agent)) return;
    // What is set already stays: a side run that works on the copies hides none.
    Object.assign(input.places, { ...withStores(input.places), ...input.places });
    input.agent.stores = storesOfAgent(setup);
    guardLogins(setup);
    const folder = sparesFolder(setup);
    const spares = Array.from({ length: SPARE_FOLDERS }, (_, index) => `${folder}/${index}`);
    for (const spare of [folder, ...spares]) mkdirSync(spare, 0o700);
    const programs = join(resolveExisting(setup.folder), 'bin');
    const readable = findReadable(alwaysHidden(input), [input.places.workspace, input.places.temp, programs]);
    setup.pluginConfig.floor = { readable, spares: spares.flatMap(readableAt) };
    setup.interceptReads = true;
  },

  start(run) {
    const record = () => {
      const hidesHere = run.policy.hiding().mayHideBelow(run.policyInput.places.workspace);
      if (hidesHere || hasRecordedHidden(run.id)) recordHidden(run.id, run.policyInput);
    };
    if (!run.pluginConfig.floor || run.options.side) return;
    // While the launcher sets the guard up.
    setImmediate(record);
    run.events.on('policy', record);
  },

  finish(run) {
    const spares = run.pluginConfig.floor?.spares.map(({ path }) => path);
    for (const folder of spares ? [...spares, sparesFolder(run)] : []) {
      try {
        rmdirSync(folder);
      } catch {
        // It has been put to use.
      }
    }
    return undefined;
  },
};
