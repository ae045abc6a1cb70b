// What decides which servers an agent starts, besides its files.
import { statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import type { Arguments } from '../agents/arguments.ts';
import { localPortOf } from '../agents/ports.ts';
import { isWithin } from '../policy/paths.ts';
import { resolveExisting } from '../runtime/places.ts';
import type { Launch, RunSetup } from '../runtime/run.ts';
import type { Adapter } from './adapter.ts';
import { type ConfiguredServer, type Environment, endpointOf } from './expand.ts';
import { optionValues, type Situation } from './lookup.ts';

export function situationOf(
  { policyInput, ui }: RunSetup,
  launch: Launch,
  given: Arguments,
  adapter: Adapter,
): Situation {
  const { workspace, home, gitFolders } = policyInput.places;
  const words = given.items.flatMap(({ flag, values }) => (flag ? [] : values));
  const isFolder = (word: string) => statSync(resolve(launch.cwd, word), { throwIfNoEntry: false })?.isDirectory();
  const operand = adapter.folder_operand ? words.slice(0, 1).filter((word) => word.length < 256 && isFolder(word)) : [];
  const folder = [...operand, ...optionValues(given, adapter.folder_argument ?? [])].at(-1) ?? '.';
  const cwd = resolveExisting(resolve(launch.cwd, folder));
  const common = isWithin(cwd, workspace) ? gitFolders[1] : undefined;
  const repository = common && basename(common) === '.git' ? dirname(common) : undefined;
  return { workspace, home, variables: launch.env, arguments: given, cwd, repository, headless: !ui.hasScreen };
}

/** The agent's own process can reach such a server in every mode. */
export function isRemote(server: ConfiguredServer, env: Environment): boolean {
  return server.url !== undefined && localPortOf(endpointOf(server, env).url) === undefined;
}
