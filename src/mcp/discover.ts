// Finds the MCP servers that an agent would start. It errs towards too few: a server that is missed runs as a
// plain command, while one too many would start because of planguard.
import { dirname, resolve } from 'node:path';
import { givenThrough } from '../agents/carriers.ts';
import { type Document, mergeDocuments, parseJson, readDocument } from '../agents/documents.ts';
import type { Adapter, Source } from './adapter.ts';
import type { ConfiguredServer } from './expand.ts';
import { type Bindings, optionValues, query, type Reader, type Situation, spell } from './lookup.ts';
import { isRecord } from './messages.ts';

export interface Discovered extends ConfiguredServer {
  /** Settings that planguard's entry has to repeat when it takes this one's place. */
  kept: Document;
}

interface Entry {
  fields: Document;
  folder: string;
  defines: Record<string, string>;
}

function repetitions({ each }: Source, reader: Reader, situation: Situation): Bindings[] {
  if (!each) return [reader.places];
  const found =
    'argument' in each
      ? optionValues(situation.arguments, each.argument).map((value) => ({ value, bindings: reader.places }))
      : reader.find(each);
  return found.flatMap(({ value, bindings }) =>
    typeof value === 'string' ? [{ ...bindings, [each.as]: [value] }] : [],
  );
}

/** JSON, or the name of its file. The agent reports a broken one itself. */
function readJson(value: string, cwd: string): unknown {
  try {
    return value.trimStart().startsWith('{') ? parseJson(value) : readDocument(resolve(cwd, value.replace(/^@/, '')));
  } catch {
    return undefined;
  }
}

function documentsOf(source: Source, bindings: Bindings, reader: Reader, situation: Situation) {
  const { cwd, variables, arguments: given } = situation;
  const inline = (document: unknown) => ({ folder: cwd, document });
  if (source.variable) return [inline(readJson(variables[source.variable] ?? '{}', cwd))];
  if (source.pairs) return [inline(givenThrough({ form: 'pairs', flag: source.pairs }, given, cwd))];
  if (source.argument) return optionValues(given, source.argument).map((value) => inline(readJson(value, cwd)));
  return reader.documents(source.in ?? [], bindings).map(({ path, document }) => ({ folder: dirname(path), document }));
}

function strings(value: unknown): Record<string, string> {
  return Object.fromEntries(Object.entries(isRecord(value) ? value : {}).map(([key, text]) => [key, String(text)]));
}

function serverOf(name: string, { fields: entry, folder, defines }: Entry, adapter: Adapter): Discovered | undefined {
  const { fields, variables, unset_is_empty } = adapter;
  const field = (key: string | undefined): unknown => (key === undefined ? undefined : entry[key]);
  const url = fields.url.map(field).find((value) => typeof value === 'string');
  const argv = [field(fields.command), field(fields.arguments) ?? []].flat();
  const token = field(fields.token_variable);
  const isValid = url !== undefined || (argv.length > 0 && argv.every((word) => typeof word === 'string'));
  if (!isValid || field(fields.enabled) === false) return undefined;
  if (adapter.private_variables && new RegExp(adapter.private_variables).test(JSON.stringify(entry))) return undefined;
  return {
    name,
    ...(url === undefined ? { argv: argv as string[] } : { url }),
    env: strings(field(fields.env)),
    headers: strings(field(fields.headers)),
    headerVariables: [
      ...Object.entries(strings(field(fields.header_variables))).map(([header, variable]) => ({
        header,
        variable,
        prefix: '',
      })),
      ...(typeof token === 'string' ? [{ header: 'Authorization', variable: token, prefix: 'Bearer ' }] : []),
    ],
    defines,
    syntax: { variables, unset_is_empty },
    folder,
    kept: Object.fromEntries(Object.entries(entry).filter(([key]) => fields.keep?.includes(key))),
  };
}

export function discoverServers(adapter: Adapter, reader: Reader, situation: Situation): Discovered[] {
  const entries = new Map<string, Entry>();
  const readSource = (source: Source, start: Bindings): void => {
    for (const { folder, document } of documentsOf(source, start, reader, situation)) {
      // The paths are alternative layouts of one file.
      const found = source.at.map((at) => query(document, at, start)).find((list) => list.length > 0) ?? [];
      for (const { value, bindings } of found) {
        const holds = (fact: string): boolean => reader.holds(fact, bindings);
        const counts = (source.when ?? []).every((facts) => facts.some(holds)) && !source.unless?.some(holds);
        if (!isRecord(value) || !counts) continue;
        const name = spell(source.name ?? '{name}', bindings)[0] as string;
        const fields = adapter.merges ? mergeDocuments(entries.get(name)?.fields ?? {}, value) : value;
        const paths = Object.entries(source.defines ?? {}).map(([key, path]) => [
          key,
          resolve(...spell(path, { ...bindings, here: [folder] })),
        ]);
        entries.set(name, { fields, folder, defines: Object.fromEntries(paths) });
      }
    }
  };
  for (const source of adapter.source) {
    for (const bindings of repetitions(source, reader, situation)) readSource(source, bindings);
  }
  return [...entries]
    .filter(([name]) => !reader.holds('switched_off', { ...reader.places, name: [name] }))
    .flatMap(([name, entry]) => serverOf(name, entry, adapter) ?? []);
}
