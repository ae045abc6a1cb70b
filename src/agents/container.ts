// An agent's container keeps nearly all of this machine's files and variables from it. No rule can stand in for that.
import { fixedPartOf } from '../policy/rule-paths.ts';
import type { Places } from '../policy/types.ts';
import { Failure } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';
import { expandAll, type SettingsLayer } from './access.ts';
import type { Arguments } from './arguments.ts';
import { isTable, readRegularFile, valueAt } from './documents.ts';
import type { Profile } from './schema.ts';

type Container = NonNullable<Profile['container']>;

function isOn(value: unknown): boolean {
  return isTable(value) ? Boolean(value.enabled) : !/^(|0|false)$/i.test(String(value ?? '').trim());
}

/** Only the user's command can switch it off: any file that asks for it counts, whichever the agent would prefer. */
function askedBy(container: Container, given: Arguments, layers: SettingsLayer[], places: Places): string | undefined {
  const { variable, env_files, flag, setting } = container;
  if (process.env[variable]?.trim()) return isOn(process.env[variable]) ? variable : undefined;
  const line = new RegExp(`^\\s*(?:export\\s+)?${variable}\\s*[=:][ \\t]*['"]?([\\w-]*)`, 'gm');
  const file = expandAll(env_files, places)
    .map(fixedPartOf)
    .find((path) => [...`${readRegularFile(path) ?? ''}`.matchAll(line)].some(([, value]) => isOn(value)));
  if (file) return `${variable} in ${plainLine(file)}`;
  const option = given.items.findLast((item) => item.flag === flag || item.flag === flag.replace('--', '--no-'));
  if (option) return option.flag === flag && isOn(option.values[0] ?? true) ? flag : undefined;
  return layers.some(({ document }) => isOn(valueAt(document, setting))) ? `${setting} in its settings` : undefined;
}

export function refuseContainer(
  { name, container }: Profile,
  given: Arguments,
  layers: SettingsLayer[],
  places: Places,
): void {
  const cause = container && askedBy(container, given, layers, places);
  if (!cause) return;
  throw new Failure(
    `can't carry over ${name}'s container, which ${cause} asks for: it keeps out your files and variables, and would ` +
      `leave the guard. To go on with planguard alone, start with ${container.variable}=false.`,
  );
}
