// Another tool's rules as planguard's.
import { homedir } from 'node:os';
import { basename, dirname, extname, join, resolve } from 'node:path';
import { Failure } from '../../runtime/failure.ts';
import { resolveExisting } from '../../runtime/places.ts';
import { plainLine } from '../../text/plain.ts';
import { compileRules } from '../compile.ts';
import { formatRule } from '../format.ts';
import { fileFailure, readTextFile } from '../text-file.ts';
import { importClaude } from './claude.ts';
import { importCodex } from './codex.ts';
import { importGemini } from './gemini.ts';
import type { Imported } from './imported.ts';

const IMPORTERS = { claude: importClaude, gemini: importGemini, codex: importCodex };
export type ImportFormat = keyof typeof IMPORTERS;

const BY_EXTENSION: Record<string, ImportFormat> = {
  '.json': 'claude',
  '.jsonc': 'claude',
  '.toml': 'gemini',
  '.rules': 'codex',
};

/** What is printed must load. */
function checked(entry: Imported): Imported {
  try {
    if ('draft' in entry) compileRules(formatRule(entry.draft), '', 'user');
    return entry;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { source: entry.source, decision: entry.decision, left: error.message.replace(/^[:\d]+ |\.$/g, '') };
  }
}

export function importRules(given: string, format?: ImportFormat): { toml: string; carried: number; left: string[] } {
  const file = join(resolveExisting(dirname(resolve(given))), basename(given));
  const text = readTextFile(file);
  const chosen = format ?? BY_EXTENSION[extname(file).toLowerCase()];
  if (!chosen) throw fileFailure(file, 'its name does not tell the format. Add --from claude, gemini or codex.');
  const entries = IMPORTERS[chosen](text, file, resolveExisting(homedir())).map(checked);
  const tables = entries.flatMap((entry) =>
    'draft' in entry ? [`# ${plainLine(entry.source)}\n${formatRule(entry.draft)}`] : [],
  );
  const left = entries.flatMap((entry) => ('left' in entry ? [plainLine(`${entry.source}: ${entry.left}`)] : []));
  const footer = left.length > 0 ? [`# Not carried over:\n${left.map((line) => `#   ${line}\n`).join('')}`] : [];
  return { toml: ['version = 1\n', ...tables, ...footer].join('\n'), carried: tables.length, left };
}
