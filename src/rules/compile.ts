// From a rules file's text to its checked content. This is the only way in for TOML and zod, so it is loaded lazily.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Origin } from '../policy/input.ts';
import { KEY_FORMS, parseKey } from '../text/keys.ts';
import { compileRule, listOf } from './compile-rule.ts';
import type { RuleFile, ShippedRules } from './rule-file.ts';
import { type RuleTable, rulesFileSchema } from './schema.ts';
import { readTextFile } from './text-file.ts';
import { parseToml } from './toml.ts';

const MAX_PATTERNS = 100_000;
const MAX_MODES = 256;
const EFFECTS = ['allow', 'prompt', 'deny', 'exception', 'quiet'] as const;
const SETTINGS = ['keys', 'log', 'plan', 'btw', 'secrets'] as const;

export function compileRules(text: string, file: string, origin: Origin): RuleFile {
  const { data, placeOf, failure } = parseToml(text, file, rulesFileSchema);
  let patterns = 0;
  const examples = EFFECTS.flatMap((effect) =>
    (data[effect] ?? []).map((table: RuleTable, index) => {
      const fail = (key: string | undefined, problem: string) => failure([effect, index, key ?? ''], problem);
      const rule = compileRule(table, { id: placeOf([effect, index]), origin, effect }, fail);
      patterns += [
        rule.commands,
        rule.except,
        rule.writes,
        rule.reads,
        rule.sockets,
        rule.addresses,
        rule.hosts,
        rule.tools,
      ]
        .flat()
        .filter(Boolean).length;
      if (patterns > MAX_PATTERNS)
        throw fail(undefined, `a file may hold ${MAX_PATTERNS} commands and globs. Split it.`);
      return { rule, matches: listOf(table.matches) ?? [], misses: listOf(table.misses) ?? [] };
    }),
  );
  if (Object.keys(data.modes ?? {}).length > MAX_MODES)
    throw failure(['modes'], `a file may define ${MAX_MODES} modes.`);
  const sections = SETTINGS.filter((section) => data[section] !== undefined);
  if (origin === 'workspace' && sections[0]) {
    throw failure([sections[0]], `a workspace's file can't hold [${sections[0]}]. Move it to your own rules file.`);
  }
  for (const [name, key] of Object.entries(data.keys ?? {})) {
    if (key !== undefined && !parseKey(key))
      throw failure(['keys', name], `"${key}" can't be a hotkey. Use ${KEY_FORMS}.`);
  }
  return {
    file,
    origin,
    rules: examples.map(({ rule }) => rule),
    examples,
    modes: Object.entries(data.modes ?? {}).map(([name, mode]) => {
      if (!/^[\p{L}\d][\p{L}\p{M}\d_-]{0,31}$/u.test(name)) {
        throw failure(['modes', name], "a mode's name is up to 32 letters, digits, dashes and underscores.");
      }
      return { name, parent: mode.extends.trim(), place: placeOf(['modes', name, 'extends']) };
    }),
    programs: Object.entries(data.programs ?? {}).map(
      ([name, { flags, options, aliases, synonyms, multicall, ...rest }]) => ({
        name,
        origin,
        flags: listOf(flags),
        options: listOf(options),
        aliases: listOf(aliases),
        synonyms: listOf(synonyms)?.map((names) => names.split(/\s+/)),
        multicall: listOf(multicall),
        ...rest,
      }),
    ),
    tempNames: { sure: listOf(data.temp_names?.sure) ?? [], likely: listOf(data.temp_names?.likely) ?? [] },
    lockfiles: Object.entries(data.lockfiles ?? {}).map(([manifest, names]) => [manifest, listOf(names) ?? []]),
    settings: Object.fromEntries(sections.map((section) => [section, data[section]])),
  };
}

/** The package's own files. Their rules are named from the package's top, as in `rules/git.toml:12`. */
export function compileShipped(packageFolder: string): ShippedRules {
  const compile = (file: string) => compileRules(readTextFile(join(packageFolder, file)), file, 'shipped');
  const names = readdirSync(join(packageFolder, 'rules')).filter((name) => name.endsWith('.toml'));
  const gates = ['rules/gates/tests.toml'].filter((file) => existsSync(join(packageFolder, file)));
  return { always: names.sort().map((name) => compile(`rules/${name}`)), gated: gates.map(compile) };
}
