// Codex's .rules files.
import { combinationsOf, escapeGlob } from '../../policy/globs.ts';
import type { Decision } from '../../policy/types.ts';
import { shorten } from '../../text/plain.ts';
import { suggestion } from '../../text/suggest.ts';
import { fileFailure } from '../text-file.ts';
import { carry, type Imported } from './imported.ts';
import { readStatements, type Statement, type Value } from './starlark.ts';

const DECISIONS = new Map<string, Decision>([
  ['allow', 'allow'],
  ['prompt', 'prompt'],
  ['forbidden', 'deny'],
]);
const ARGUMENTS = ['0', '1', 'pattern', 'decision', 'justification', 'match', 'not_match'];
const MAX_COMMANDS = 1000;

/** A nested list gives alternatives. */
function commandsOf(pattern: Value | undefined): string[][] | undefined {
  if (!Array.isArray(pattern) || pattern.length === 0) return undefined;
  const choices = pattern.map((word) => [word].flat());
  const count = choices.reduce((product, list) => product * list.length, 1);
  if (count === 0 || count > MAX_COMMANDS || choices.flat().some((word) => typeof word !== 'string')) return undefined;
  return combinationsOf((choices as string[][]).map((words) => words.map(escapeGlob)));
}

function importStatement({ line, text, call }: Statement, file: string): Imported {
  const source = `line ${line}: ${shorten(text.replace(/\s+/g, ' '), 90)}`;
  if (call?.name !== 'prefix_rule') return { source, left: 'only prefix_rule with plain values is read' };
  const { args } = call;
  const stray = [...args.keys()].find((name) => !ARGUMENTS.includes(name));
  if (stray) return { source, left: `planguard has nothing like ${stray}` };
  const word = String(args.get('decision') ?? args.get('1') ?? 'allow').trim();
  const decision = DECISIONS.get(word);
  if (!decision)
    throw fileFailure(`${file}:${line}`, `"${word}" is no decision. ${suggestion(word, [...DECISIONS.keys()])}`);
  const commands = commandsOf(args.get('pattern') ?? args.get('0'));
  if (!commands)
    return { source, decision, left: `its pattern is not a list of words with up to ${MAX_COMMANDS} forms` };
  return carry(source, decision, { commands, reason: String(args.get('justification') ?? '').trim() || undefined });
}

export function importCodex(text: string, file: string): Imported[] {
  return readStatements(text, file).map((statement) => importStatement(statement, file));
}
