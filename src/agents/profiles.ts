// Finds the profile for a command: the shipped ones, and the user's on top of them.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../runtime/failure.ts';
import { packageFolder, userConfigFolder } from '../runtime/folders.ts';
import { plainLine } from '../text/plain.ts';
import { identify, type Wrapped } from '../trust/launchers.ts';
import { conversationFree } from './arguments.ts';
import { fill, mergeDocuments } from './documents.ts';
import type { Catalog, Profile } from './schema.ts';

const userProfilesFolder: string = join(userConfigFolder, 'agents');

/** The fallback profile with an agent's name filled in. */
export function guessedProfile({ fallback }: Catalog, name: string): Profile {
  if (!/^\w[\w.+-]*$/.test(name)) return { version: 1, name, commands: [name] };
  return { ...fill(fallback, { name }), name, commands: [name] };
}

export function extend(base: Profile, own: Profile): Profile {
  const merged = mergeDocuments(base, own) as Profile;
  // A list of arguments is replaced whole: two of them joined would mean something else.
  const { prompt = base.arguments?.prompt, resume = base.arguments?.resume } = own.arguments ?? {};
  return {
    ...merged,
    // The shipped profile at the root, by which other features know the agent.
    extends: base.extends ?? own.extends,
    commands: own.name === base.name ? merged.commands : own.commands,
    arguments: { ...merged.arguments, prompt, resume },
    headless: { ...base.headless, ...own.headless },
    modes: { ...base.modes, ...own.modes },
  };
}

/** What a profile with no base starts from. Its author knows the agent, so nothing is watched on a guess at what is harmless. */
function startOf(catalog: Catalog, own: Profile): Profile {
  const { state, code, settings, ...guessed } = guessedProfile(catalog, own.name);
  return {
    ...guessed,
    state: own.state ? [] : state,
    code: { paths: code?.paths },
    settings: settings?.flatMap(({ files, code }) => (code ? { files, code } : [])),
  };
}

/** A wrapped shell has no profile, so for it the user's are not read. */
export async function loadCatalog(argv: string[] = []): Promise<Catalog> {
  const catalog: Catalog = JSON.parse(readFileSync(join(packageFolder, 'dist/agents.json'), 'utf8'));
  if (!existsSync(userProfilesFolder) || identify(argv, catalog.common.launchers).isShell) return catalog;
  const { readProfile } = await import('./read-profiles.ts');
  const files = readdirSync(userProfilesFolder).filter((name) => /^[^.].*\.toml$/i.test(name));
  const own = files.sort().map((name) => readProfile(join(userProfilesFolder, name)));
  const isShipped = ({ name }: Profile) => catalog.profiles.some((shipped) => shipped.name === name);
  // Additions to a shipped profile come first, so that a profile that extends it has them too.
  for (const profile of [...own.filter(isShipped), ...own.filter((one) => !isShipped(one))]) {
    const base = catalog.profiles.find(({ name }) => name === (profile.extends ?? profile.name));
    if (profile.extends !== undefined && !base) {
      const file = join(userProfilesFolder, `${profile.name}.toml`);
      throw new Failure(`${file}: there is no profile ${plainLine(profile.extends)} to extend. ${namesOf(catalog)}`);
    }
    const whole = extend(base ?? startOf(catalog, profile), profile);
    catalog.profiles = [whole, ...catalog.profiles.filter(({ name }) => name !== profile.name)];
  }
  return catalog;
}

function namesOf({ profiles }: Catalog): string {
  return `The profiles are ${profiles.map(({ name }) => name).join(', ')}; your own go in ${userProfilesFolder}.`;
}

export function profileFor({ profiles }: Catalog, names: string[]): Profile | undefined {
  return profiles.find(({ commands }) => names.some((name) => commands.includes(name)));
}

export interface Picked extends Wrapped {
  profile: Profile | undefined;
}

/** `wanted` is the value of `--profile`. */
export function pickProfile(catalog: Catalog, argv: string[], wanted?: string): Picked {
  const wrapped = identify(argv, catalog.common.launchers);
  const named = catalog.profiles.find(({ name }) => name === wanted);
  if (wanted !== undefined && !named && !wrapped.isShell)
    throw new Failure(`there is no profile ${plainLine(wanted)}. ${namesOf(catalog)}`);
  return { ...wrapped, profile: wrapped.isShell ? undefined : (named ?? profileFor(catalog, wrapped.names)) };
}

/** The command that has a run's agent answer one question, which it reads from stdin. */
export async function questionCommand(argv: string[], profileName?: string): Promise<string[] | undefined> {
  const { profile, start } = pickProfile(await loadCatalog(), argv, profileName);
  const question = profile?.headless?.question;
  if (!question || profile.wraps) return undefined;
  const { options } = conversationFree(argv.slice(start), profile);
  const model = options.filter(({ flag }) => flag === '--model').flatMap(({ words }) => words);
  return [...argv.slice(0, start), ...model, ...question];
}
