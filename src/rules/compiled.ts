// Compiling a file loads TOML and zod, which would be a tenth of a start. So a run keeps the result for the next one,
// in the state folder, which no run can write.
import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { lazy } from '../policy/lazy.ts';
import { packageFolder, stateFolder } from '../runtime/folders.ts';
import { saveFile } from '../runtime/runs.ts';
import { suggestion } from '../text/suggest.ts';
import type { RuleFile, ShippedRules } from './rule-file.ts';
import type { Source } from './sources.ts';
import { fileFailure, readTextFile } from './text-file.ts';

export type CompiledSource = RuleFile & { text: string };

const SLOTS = 251;
const shippedFile = join(packageFolder, 'dist/rules.json');

export function readShipped(gated = false): RuleFile[] {
  const shipped: ShippedRules = JSON.parse(readFileSync(shippedFile, 'utf8'));
  return gated ? [...shipped.always, ...shipped.gated] : shipped.always;
}

function slotOf(file: string): string {
  const number = Buffer.from(file).reduce((sum, byte) => (sum * 31 + byte) % SLOTS, 0);
  return join(stateFolder, 'compiled-rules', `${number}.json`);
}

function readKept({ file, origin }: Source, text: string, build: number): CompiledSource | undefined {
  try {
    const kept = JSON.parse(readFileSync(slotOf(file), 'utf8'));
    return kept.build === build && kept.file === file && kept.origin === origin && kept.text === text
      ? kept
      : undefined;
  } catch {
    return undefined;
  }
}

function keep(file: string, json: string): void {
  try {
    mkdirSync(dirname(slotOf(file)), { recursive: true, mode: 0o700 });
    saveFile(slotOf(file), json);
  } catch {
    // The next start compiles it again.
  }
}

function checkGrammars({ rules }: RuleFile): void {
  const known = lazy(() => [
    ...new Set(readShipped().flatMap((file) => file.rules.flatMap((rule) => rule.grammar ?? []))),
  ]);
  for (const { id, grammar } of rules) {
    if (grammar === undefined || known().includes(grammar)) continue;
    throw fileFailure(id, `there is no grammar "${grammar}". ${suggestion(grammar, known())}`);
  }
}

/** A file's checked content. With `reuses`, it comes without its examples. */
export async function compileSource(
  source: Source,
  reuses = false,
  text: string = readTextFile(source.file),
): Promise<CompiledSource> {
  const build = statSync(shippedFile).ctimeMs;
  const kept = reuses && readKept(source, text, build);
  if (kept) return kept;
  const compiled = { ...(await import('./compile.ts')).compileRules(text, source.file, source.origin), text };
  checkGrammars(compiled);
  if (!reuses) return compiled;
  const json = JSON.stringify({ ...compiled, examples: [], build });
  keep(source.file, json);
  return JSON.parse(json);
}
