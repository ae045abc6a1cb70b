// Holds a command against its grammar: arguments, the files that they name, default config files and SQL.
import { userInfo } from 'node:os';
import type { AddedArguments } from '../../linux/start-environment.ts';
import { configArguments } from '../../policy/grammars/config.ts';
import { NotReading, quoted } from '../../policy/grammars/fault.ts';
import { matchGrammar, type Value } from '../../policy/grammars/match.ts';
import { checkRequests } from '../../policy/grammars/requests.ts';
import type { Grammar } from '../../policy/grammars/schema.ts';
import { loadRequestRules } from './grammars.ts';
import type { Starter } from './permit.ts';
import type { Reach } from './reach.ts';
import { checkSql } from './sql/check.ts';

function readNamed(path: string, reach: Reach): string {
  const text = reach.readSettled(path);
  if (text === undefined) throw new NotReading(`${quoted(path)} does not exist`);
  return text;
}

function configValues(grammar: Grammar, path: string, text: string): Value[] {
  try {
    const values = configArguments(grammar, text).flatMap((args) => matchGrammar(grammar, args));
    const file = values.find(({ as }) => as !== undefined && !['text', 'header', 'url-glob'].includes(as));
    if (file) throw new NotReading(`${quoted(file.text)} is a further file`);
    return values;
  } catch (error) {
    throw error instanceof NotReading ? new NotReading(`in ${quoted(path)}, ${error.message}`) : error;
  }
}

/** The home folder in the user database, which programs fall back on. A container's user may have none. */
function accountHomes(): string[] {
  try {
    return [userInfo().homedir];
  } catch {
    return [];
  }
}

/** Every path that a default config file such as `$HOME/.curlrc` may have. */
function expand(file: string, env: string[]): string[] {
  const [, name, rest] = /^\$(\w+)(.*)$/.exec(file) ?? [];
  if (name === undefined) return [file];
  const values = env.filter((entry) => entry.startsWith(`${name}=`)).map((entry) => entry.slice(name.length + 1));
  const given = values.filter(Boolean);
  return [...given, ...(name === 'HOME' && given.length === 0 ? accountHomes() : [])].map((value) => value + rest);
}

function checkFiles(grammar: Grammar, values: Value[], reach: Reach): void {
  let folder = '';
  for (const { as, text } of values) {
    if (as === 'settled-path') reach.requireSettled(text);
    if (as === 'own-path' && !reach.isOwnPlace(text))
      throw new NotReading(`${quoted(text)} is not the full path of a file that only the user can write`);
    // An empty name leaves the folder as it is.
    if (as === 'folder' && text !== '') folder = text.startsWith('/') ? `${text}/` : `${folder}${text}/`;
  }
  for (const name of grammar.settled) {
    try {
      reach.requireSettled(folder + name);
    } catch {
      throw new NotReading('it would take its settings from a folder that the run can write. Run it in the workspace');
    }
  }
}

/** A script that was asked hands the same arguments on to its interpreter. */
function isAskedBy(grammar: string, args: string[], starter: Starter | undefined): boolean {
  if (!starter?.direct) return false;
  const { grant, judged } = starter.permit;
  return grant.grammar === grammar || judged.argv.slice(1).join('\0') === args.join('\0');
}

/** Throws `NotReading` unless the command only reads. Returns the arguments that it must be given to make sure. */
export async function checkReading(
  grammar: Grammar,
  given: string[],
  env: string[],
  reach: Reach,
  starter?: Starter,
): Promise<AddedArguments | undefined> {
  const { readOnly } = grammar;
  const placeIn = (args: string[]) => (readOnly?.place === 'first' ? 0 : [...args, '--'].indexOf('--'));
  const startOf = (added: string[]) => (readOnly?.place === 'first' ? 0 : placeIn(given) - added.length);
  // A wrapper script hands on what it was given.
  const present = [readOnly?.args, readOnly?.argsForBegin].find((added) =>
    added?.every((word, index) => given[startOf(added) + index] === word),
  );
  const args = present ? given.toSpliced(startOf(present), present.length) : given;

  const values = matchGrammar(grammar, args, (name) => isAskedBy(name, args, starter));
  checkFiles(grammar, values, reach);
  const defaults = grammar.config?.unless.includes(args[0] ?? '') ? [] : (grammar.config?.files ?? []);
  const configured = [
    ...values.map(({ as, text }) => (as === 'config-file' ? configValues(grammar, text, readNamed(text, reach)) : [])),
    ...defaults
      .flatMap((file) => expand(file, env))
      .map((path) => configValues(grammar, path, reach.readSettled(path) ?? '')),
  ];
  checkRequests(loadRequestRules(), [values, ...configured].flat());
  const texts = values.flatMap(({ as, text }) =>
    as === 'sql' || as === 'sql-file'
      ? { isFile: as !== 'sql', sql: as === 'sql' ? text : readNamed(text, reach) }
      : [],
  );
  const joined = { isFile: false, sql: texts.map(({ sql }) => sql).join(' ') };
  const hasBegin = grammar.sql && (await checkSql(grammar.sql, grammar.joinsSql ? [joined] : texts)).hasBegin;
  if (!readOnly || present) return undefined;
  return { args: (hasBegin && readOnly.argsForBegin) || readOnly.args, followedBy: args.length - placeIn(args) };
}
