import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expandBraces } from '../policy/globs.ts';
import { VARIABLE } from '../policy/rule-paths.ts';
import { readToml } from '../rules/toml.ts';
import { extend } from './profiles.ts';
import { type Catalog, commonSchema, type Profile, profileSchema } from './schema.ts';

/** Spells out `{a,b}`, so that a start needs no glob library. Variables stay as they are. */
export function spelledOut(patterns: string[]): string[] {
  return patterns.flatMap((pattern) => {
    const variables: string[] = [];
    const hidden = pattern.replace(VARIABLE, (found) => `\uE000${variables.push(found) - 1}\uE000`);
    return expandBraces(hidden).map((one) => one.replace(/\uE000(\d+)\uE000/g, (_, index) => variables[index] ?? ''));
  });
}

export function readProfile(file: string): Profile {
  const name = basename(file).replace(/\.toml$/i, '');
  const profile = readToml(file, profileSchema).data;
  const { state, scratch, quiet, sockets, plans, code = {}, settings = [] } = profile;
  for (const paths of [
    state,
    scratch,
    quiet,
    sockets,
    plans,
    ...Object.values(code),
    ...settings.flatMap(({ files, harmless, dialogs }) => [files, harmless, dialogs]),
    ...(profile.tool_rules ?? []).map((one) => one.paths),
  ]) {
    paths?.splice(0, paths.length, ...spelledOut(paths));
  }
  return { ...profile, name, commands: profile.commands ?? [name] };
}

/** The shipped profiles, which the build keeps as JSON. */
export function readCatalog(folder: string): Catalog {
  const files = readdirSync(folder).filter((name) => !name.startsWith('_'));
  const profiles = files.map((name) => readProfile(join(folder, name)));
  const common = readToml(join(folder, '_common.toml'), commonSchema).data;
  return {
    common: { ...common, state: { harmless: spelledOut(common.state.harmless) } },
    fallback: readProfile(join(folder, '_default.toml')),
    profiles: profiles.map((own) => {
      const base = profiles.find(({ name }) => name === own.extends);
      return base ? extend(base, own) : own;
    }),
  };
}
