// The files and variables that an agent's own sandbox kept from its commands, as rules of planguard's.
import { escapeGlob } from '../policy/globs.ts';
import type { Rule } from '../policy/input.ts';
import { isBelow, isWithin } from '../policy/paths.ts';
import { expandPath, fixedPartOf, quoteVariables } from '../policy/rule-paths.ts';
import type { Places } from '../policy/types.ts';
import { claudePath } from '../rules/import/claude-path.ts';
import { followLinks } from '../rules/links.ts';
import { Failure } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';
import type { SettingsLayer } from './access.ts';
import { type Document, entriesOf, isTable, mergeDocuments, select, valueAt, valueUnder } from './documents.ts';
import type { Profile } from './schema.ts';

/** What a command could do at a path and below it. A longer path has the last word. */
interface Entry {
  /** The setting that says so. */
  key: string;
  /** As in a rule; undefined when it has no such form. */
  pattern: string | undefined;
  reads?: boolean;
  writes?: boolean;
}

function claudeEntries({ document, isProjects }: SettingsLayer): Entry[] {
  const base = isProjects ? '.' : `\${CLAUDE_CONFIG_DIR:-~/.claude}`;
  const pathOf = (value: unknown) =>
    typeof value !== 'string' || /^(~[^/]|!|$)/.test(value)
      ? undefined
      : (/^[/~]/.test(value) ? '' : `${base}/`) + quoteVariables(value.replace(/^\/\//, '/'));
  const listed = (key: string, access: Partial<Entry>): Entry[] =>
    select(document, key).map(({ value }) => ({ key: key.replace('.*', ''), pattern: pathOf(value), ...access }));
  const denied = select(document, 'permissions.deny.*').flatMap(({ value }): Entry | [] => {
    const [, tool, path] = /^(Read|Edit)\((.*)\)$/s.exec(String(value).trim()) ?? [];
    const pattern = path === undefined || path.startsWith('!') ? undefined : claudePath(path.trim());
    return tool ? { key: 'permissions.deny', pattern, [tool === 'Read' ? 'reads' : 'writes']: false } : [];
  });
  return [
    ...listed('sandbox.filesystem.denyRead.*', { reads: false }),
    ...listed('sandbox.credentials.files.*.path', { reads: false }),
    ...listed('sandbox.filesystem.denyWrite.*', { writes: false }),
    ...denied,
    // A project may open only its own files.
    ...listed('sandbox.filesystem.allowRead.*', { reads: true }).filter(
      ({ pattern }) => !isProjects || /^\.\/(?!.*\.\.)/.test(pattern ?? ''),
    ),
  ];
}

function codexEntries(settings: Document, state: string[]): Entry[] {
  const names: string[] = [];
  for (let name = valueAt(settings, 'default_permissions'); typeof name === 'string' && !names.includes(name); ) {
    names.push(name);
    name = valueUnder(settings, ['permissions', name, 'extends']);
  }
  if (settings.sandbox_mode !== undefined || !names[0] || names[0].startsWith(':')) return [];
  const key = `permissions.${names[0]}.filesystem`;
  const table = mergeDocuments(
    ...names.toReversed().map((name) => Object(valueUnder(settings, ['permissions', name, 'filesystem']))),
  );
  const given = entriesOf(table).flatMap(([top, value]) => {
    const base = /^:(workspace|project)_roots$/.test(top) ? '.' : top;
    const below = isTable(value) ? entriesOf(value) : [['.', value] as const];
    return below.flatMap(([path, access]): Entry | [] => {
      const [reads, writes] = [access === 'read' || access === 'write', access === 'write'];
      // Outside the workspace planguard asks before any write, so a place such as `:minimal` matters only when denied.
      if (typeof access !== 'string' || (reads && base.startsWith(':'))) return [];
      return { key, pattern: base.startsWith(':') ? undefined : quoteVariables(`${base}/${path}`), reads, writes };
    });
  });
  const readsAll = names.some((name) => name.startsWith(':')) || table[':root'] !== undefined;
  const isListed = given.some(({ pattern }) => pattern === './.');
  return [
    ...(readsAll
      ? []
      : [{ key, pattern: '~', reads: false }, ...state.map((pattern) => ({ key, pattern, reads: true }))]),
    ...(names.includes(':workspace') || isListed ? [] : [{ key, pattern: '.', writes: false }]),
    ...given,
  ];
}

function rulesOf(entries: Entry[], agent: string, places: Places): Rule[] {
  const placed = entries.map((entry) => {
    const glob =
      entry.pattern === undefined ? undefined : expandPath(entry.pattern, places)?.replace(/(?<=.)\/(\*\*)?$/, '');
    if (glob !== undefined) return { ...entry, glob };
    const setting = `${agent}'s ${plainLine(entry.key)}`;
    throw new Failure(
      `can't carry over an entry of ${setting}, and its own sandbox can't start here. Give it as a path.`,
    );
  });
  return placed.flatMap(({ key, glob, ...access }) =>
    (['reads', 'writes'] as const).flatMap((kind): Rule | [] => {
      if (access[kind] !== false) return [];
      const opened = placed.filter(
        (other) =>
          other[kind] && isBelow(fixedPartOf(other.glob), fixedPartOf(glob)) && glob === escapeGlob(fixedPartOf(glob)),
      );
      // The agent's file tools are kept from the project's files too, but not from its own state.
      const isProjects = kind === 'writes' && isWithin(fixedPartOf(glob), places.workspace);
      return {
        id: `${agent}'s ${key}`,
        origin: 'option',
        effect: 'deny',
        [kind]: [quoteVariables(glob)],
        exceptPaths: opened.length > 0 ? opened.map((other) => `${other.glob}/**`) : undefined,
        roles: isProjects ? ['agent', 'command'] : ['command'],
        reason: "the agent's own sandbox, which planguard replaces, forbids it",
      };
    }),
  );
}

export function sandboxRules({ name, sandbox, state = [] }: Profile, layers: SettingsLayer[], places: Places): Rule[] {
  if (!sandbox?.paths) return [];
  const merged = (some: SettingsLayer[]) =>
    codexEntries(mergeDocuments(...some.map(({ document }) => document)), state);
  // A project's settings can only tighten, so the user's own count by themselves too.
  const sets =
    sandbox.paths === 'claude'
      ? [layers.flatMap(claudeEntries)]
      : [merged(layers), merged(layers.filter(({ isProjects }) => !isProjects))];
  return followLinks(
    sets.flatMap((entries) => rulesOf(entries, name, places)),
    places,
  );
}

export function withheldVariables({ sandbox }: Profile, layers: SettingsLayer[]): string[] {
  const found = layers.flatMap(({ document }) => sandbox?.withheld?.flatMap((key) => select(document, key)) ?? []);
  return found.map(({ value }) => String(value));
}
