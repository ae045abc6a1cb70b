// Puts the agent's command together: the user's words, the profile's, and what features have added.
import { dirname, resolve } from 'node:path';
import { Failure } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';
import { type Arguments, conversationFree, parseArguments, subcommandOf, valuesOf, wordsOf } from './arguments.ts';
import { carry } from './carriers.ts';
import { type Document, fill, mergeDocuments, readRegularFile, valueAt } from './documents.ts';
import { hookSettings } from './hook-settings.ts';
import type { Relays } from './relay.ts';
import type { Profile } from './schema.ts';

export interface Recipe {
  profile: Profile;
  /** The command up to the agent's name, and the user's words after it. */
  head: string[];
  words: string[];
  cwd: string;
  /** What the user gave through each carrier. */
  given: Record<string, Document>;
  /** The user's settings files and launch settings, merged. */
  effective: Document;
  /** Options of the user's that planguard's own replace. */
  replacedFlags: string[];
  context: string[];
  settings: Record<string, Document>;
  arguments: string[];
  /** Patterns of the tools that the hook sees; undefined when the run has no hooks. */
  hookedTools: string[] | undefined;
  /** Whether this version of the agent can stop a tool whose hook has died; undefined when that is not known. */
  blocksOnFailure: boolean | undefined;
  relays: Relays;
  /** Keeps a file in the run's folder, and gives its path. */
  save(name: string, content: string): string;
  /** The context as the file holds it. */
  fileText(context: string): string;
}

export interface StartOptions {
  /** The mode, then the modes that it extends. */
  modes: string[];
  prompt?: string;
  resume?: boolean;
}

export function modeArguments(profile: Profile | undefined, modes: string[]): string[] {
  return modes.map((mode) => profile?.modes?.[mode]).find(Array.isArray) ?? [];
}

export function startsConversation(profile: Profile, given: Arguments): boolean {
  return !profile.arguments?.subcommands?.includes(subcommandOf(given));
}

function startWords({ profile, words }: Recipe, { prompt, resume }: StartOptions): string[] | undefined {
  const { options, isHeadless } = conversationFree(words, profile);
  const promptWords = (isHeadless ? profile.headless?.prompt : undefined) ?? profile.arguments?.prompt;
  const resumeWords = resume ? profile.arguments?.resume : [];
  if (!resumeWords || (prompt !== undefined && !promptWords)) return undefined;
  const start = isHeadless ? (profile.headless?.start ?? []) : [];
  return [
    ...start,
    ...wordsOf(options),
    ...resumeWords,
    ...(prompt === undefined ? [] : fill(promptWords ?? [], { prompt })),
  ];
}

function usersContext({ profile, effective, cwd }: Recipe, given: Arguments): unknown[] {
  const { user_flag, user_file_flag, user_setting } = profile.context ?? {};
  const file = valuesOf(given, user_file_flag).at(-1);
  const content = file === undefined ? '' : readRegularFile(resolve(cwd, file));
  if (content === undefined) throw new Failure(`can't read ${plainLine(file ?? '')}, which ${user_file_flag} names.`);
  return [valueAt(effective, user_setting), valuesOf(given, user_flag).at(-1), content.toString()];
}

/** Writes the context file, if the profile has one, and gives the values of the profile's placeholders. */
export function saveContext(recipe: Recipe): Document {
  const text = [...usersContext(recipe, parseArguments(recipe.words, recipe.profile)), ...recipe.context]
    .filter((part) => typeof part === 'string' && part)
    .join('\n\n');
  const name = recipe.profile.context?.file;
  const file = name && recipe.save(name, recipe.fileText(text));
  return { text, file };
}

/** Undefined when the profile does not say how to give a prompt or to resume. */
export function composeLaunch(
  recipe: Recipe,
  start: StartOptions,
): { argv: string[]; env: Record<string, string>; session?: Document } | undefined {
  const { profile, head } = recipe;
  const words = start.prompt === undefined && !start.resume ? recipe.words : startWords(recipe, start);
  if (!words) return undefined;
  const own = parseArguments(words, profile);
  const env = { ...profile.env };
  if (!startsConversation(profile, own)) return { argv: [...head, ...words], env };

  const { always = [], position = 'first' } = profile.arguments ?? {};
  const context = profile.context && recipe.context.length > 0 ? fill(profile.context, saveContext(recipe)) : {};
  const carriers = Object.entries(profile.carriers ?? {});
  const carried = carriers.flatMap(([, carrier]) =>
    carrier.form === 'file' || carrier.form === 'pairs' ? carrier.flag : [],
  );
  const replaced = [...carried, ...recipe.replacedFlags, context.user_flag, context.user_file_flag];
  const kept = own.items.filter(({ flag }) => flag === undefined || !replaced.includes(flag));
  // What the user typed wins over the profile's option of the same name.
  const fromProfile = parseArguments([...always, ...modeArguments(profile, start.modes)], profile).items.filter(
    ({ flag }) => flag === undefined || !kept.some((item) => item.flag === flag),
  );

  const added = [...recipe.arguments, ...(context.arguments ?? [])];
  let session: Document = context.session ?? {};
  if (context.folder_variable) {
    const folders = [process.env[context.folder_variable], dirname(String(saveContext(recipe).file))];
    env[context.folder_variable] = folders.filter(Boolean).join();
  }
  for (const [name, carrier] of carriers) {
    const isMain = name === 'settings';
    const merged = mergeDocuments(
      recipe.given[name] ?? {},
      recipe.settings[name] ?? {},
      (isMain && context.settings) || {},
    );
    const hooks =
      isMain && profile.hooks && recipe.hookedTools && hookSettings(profile.hooks, recipe, recipe.hookedTools, merged);
    const document = mergeDocuments(merged, hooks || {});
    if (Object.keys(document).length === 0) continue;
    const load = carry(carrier, document, (content) => recipe.save(`${name}.json`, content));
    added.push(...load.words);
    Object.assign(env, load.env);
    session = mergeDocuments(session, load.session ?? {});
  }
  const ours = [...added, ...wordsOf(fromProfile)];
  if (position === 'none') return { argv: [...head, ...words], env, session };
  const middle = position === 'first' ? [...ours, ...wordsOf(kept)] : [...wordsOf(kept), ...ours];
  return { argv: [...head, ...middle, ...own.tail], env, session };
}
