// Where an agent's settings keep the user's hooks.
import { fixedPartOf } from '../policy/rule-paths.ts';
import type { RunSetup } from '../runtime/run.ts';
import type { HooksConfig } from '../trust/hooks.ts';
import { expandAll } from './access.ts';
import type { Agent } from './agent.ts';
import { type Document, isTable, readDocument, select } from './documents.ts';
import type { FoundHook } from './user-hooks.ts';

const MAX_HOOKS = 200;

const isWords = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((word) => typeof word === 'string');

/** A hook is a line, a list of words, or a table with a `command` and perhaps its `args`. */
function commandOf(value: unknown): FoundHook['command'] | undefined {
  const { command, args } = isTable(value) ? value : { command: value, args: undefined };
  if (typeof command === 'string') return isWords(args) ? [command, ...args] : command;
  return isWords(command) ? command : undefined;
}

function hooksIn(document: Document, keys: string[], isProjects: boolean): FoundHook[] {
  return keys
    .flatMap((key) => select(document, key))
    .flatMap(({ keys: [first = '', second = ''], value }) => {
      const command = commandOf(value);
      return command?.length ? { event: first === 'hooks' ? second : first, command, isProjects } : [];
    });
}

/** Undefined when there are none, as in most runs. */
export async function findHooks({ policyInput, launch }: RunSetup, agent: Agent): Promise<HooksConfig | undefined> {
  const { user_hooks: keys, settings = [], command_marker: commandMarker } = agent.profile ?? {};
  if (!keys) return undefined;
  const since = Date.now();
  // The files with `urls` have been read for the launch.
  const patterns = settings.flatMap(({ files, code, urls }) => (!urls && code?.includes('hooks') ? files : []));
  const found = [
    ...agent.userSettings.flatMap((document) => hooksIn(document, keys, !agent.ownSettings.includes(document))),
    ...patterns.flatMap((pattern) => {
      const [document] = expandAll([pattern], policyInput.places).map(fixedPartOf).map(readDocument);
      return document ? hooksIn(document, keys, !/^[~$/]/.test(pattern)) : [];
    }),
  ].sort((a, b) => Number(a.isProjects) - Number(b.isProjects));
  if (found.length === 0) return undefined;
  const { describeHooks } = await import('./user-hooks.ts');
  return { hooks: describeHooks(found.slice(0, MAX_HOOKS), policyInput, launch.cwd), since, commandMarker };
}
