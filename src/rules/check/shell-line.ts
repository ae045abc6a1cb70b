// The commands and redirects of a bash line, as far as they can be known without running it. Every branch counts.

import { resolve } from 'node:path';
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word, type WordPart } from 'unbash';
import type { Target } from '../../policy/types.ts';
import { Failure } from '../../runtime/failure.ts';
import { plainLine } from '../../text/plain.ts';
import {
  type Argument,
  commandsStartedBy,
  type ForeseenWrite,
  isBuiltin,
  scriptOf,
  writesMadeBy,
} from './foresight.ts';

export type Step =
  | { kind: 'read'; path: string }
  | { kind: 'network'; target: Target }
  | { kind: 'command'; argv: Argument[]; assignments: Argument[]; cwd: string | undefined }
  | { kind: 'builtin'; argv: Argument[] }
  | ({ kind: 'write'; cwd: string | undefined; truncates: boolean } & ForeseenWrite)
  | { kind: 'unknown'; text: string; why: string };

/** What a shell knows at one point of the line. */
export interface Shell {
  cwd: string | undefined;
  variables: Map<string, string>;
  functions: Set<string>;
  exported: Argument[];
  depth: number;
}

const MAX_DEPTH = 32;
const WRITING_REDIRECTS = new Set(['>', '>>', '<>', '>|', '&>', '&>>', '>&']);

const subshellOf = (shell: Shell): Shell => ({ ...shell, variables: new Map(shell.variables), depth: shell.depth + 1 });

function partValue(part: WordPart, shell: Shell): string | undefined {
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return part.value;
    case 'DoubleQuoted':
      return partsValue(part.parts, shell);
    case 'SimpleExpansion':
    case 'ParameterExpansion': {
      const name = /^\$\{?(\w+)\}?$/.exec(part.text)?.[1] ?? '';
      return name === 'PWD' ? shell.cwd : shell.variables.get(name);
    }
    default:
      return undefined;
  }
}

function partsValue(parts: readonly WordPart[], shell: Shell): string | undefined {
  const values = parts.map((part) => partValue(part, shell));
  return values.includes(undefined) ? undefined : values.join('');
}

function argumentOf(word: Word, shell: Shell): Argument {
  const value = word.parts ? partsValue(word.parts, shell) : word.value;
  if (value === undefined || !word.text.startsWith('~'))
    return { text: value ?? word.value, known: value !== undefined };
  const home = /^~(\/|$)/.test(word.text) ? shell.variables.get('HOME') : undefined;
  return home ? { text: home + value.slice(1), known: true } : { text: value, known: false };
}

function* builtinSteps(argv: Argument[], shell: Shell): Iterable<Step> {
  const [name, args] = [argv[0]?.text, argv.slice(1)];
  const text = argv.map((one) => one.text).join(' ');
  if (name === 'cd' || name === 'pushd' || name === 'popd') {
    const home = { text: shell.variables.get('HOME') ?? '', known: name === 'cd' };
    const target = args.find((one) => !/^-./.test(one.text)) ?? home;
    const isKnown = target.known && target.text !== '-' && (shell.cwd !== undefined || target.text.startsWith('/'));
    shell.cwd = isKnown ? resolve(shell.cwd ?? '/', target.text) : undefined;
  } else if (name === 'export') {
    shell.exported = [...shell.exported, ...args.filter((one) => one.text.includes('='))];
  } else if (name === 'eval' && args.every((one) => one.known)) {
    yield* lineSteps(text.slice('eval'.length), subshellOf(shell));
  } else if (name === 'eval' || name === 'source' || name === '.') {
    yield { kind: 'unknown', text, why: 'the commands in it are known only when it runs' };
  }
}

/** A command, and what it is known to start or write. Only a shell has builtins. */
export function* commandSteps(
  argv: Argument[],
  assignments: Argument[],
  shell: Shell,
  byShell: boolean,
): Iterable<Step> {
  const [program] = argv;
  if (!program) return;
  if (shell.depth > MAX_DEPTH) throw new Failure(`the line nests more than ${MAX_DEPTH} deep. Check a part of it.`);
  const isInShell = byShell && program.known && (isBuiltin(program.text) || shell.functions.has(program.text));
  if (isInShell) {
    yield { kind: 'builtin', argv };
    yield* builtinSteps(argv, shell);
  } else yield { kind: 'command', argv, assignments: [...shell.exported, ...assignments], cwd: shell.cwd };

  const inner = { ...subshellOf(shell), functions: new Set<string>(), exported: [...shell.exported, ...assignments] };
  for (const started of commandsStartedBy(argv)) {
    yield* commandSteps(started.argv, started.assignments, inner, isInShell && program.text !== 'exec');
  }
  const script = scriptOf(argv);
  if (script?.known) yield* lineSteps(script.text, inner);
  else if (script) yield { kind: 'unknown', text: script.text, why: 'the commands in it are known only when it runs' };
  for (const write of writesMadeBy(argv)) yield { kind: 'write', ...write, cwd: shell.cwd, truncates: true };
}

function* redirectSteps({ operator, target }: Redirect, shell: Shell): Iterable<Step> {
  if (!target || !WRITING_REDIRECTS.has(operator) || target.parts?.[0]?.type === 'ProcessSubstitution') return;
  if (operator === '>&' && /^(\d+-?|-)$/.test(target.value)) return;
  const truncates = !operator.endsWith('>>') && operator !== '<>';
  yield { kind: 'write', target: argumentOf(target, shell), operation: 'open', cwd: shell.cwd, truncates };
}

function* simpleCommandSteps(command: Command, shell: Shell): Iterable<Step> {
  const read = (word: Command['args'][number]): Argument => {
    if (word.type === 'Word') return argumentOf(word, shell);
    const value = word.value.type === 'Word' ? argumentOf(word.value, shell) : { text: '(...)', known: false };
    return { text: `${word.name}=${value.text}`, known: value.known };
  };
  const assignments = command.prefix.flatMap((item) => (item.type === 'Assignment' ? [read(item)] : []));
  const argv = command.name ? [command.name, ...command.args].map(read) : [];
  yield* childSteps(command, shell);
  yield* commandSteps(argv, assignments, shell, true);
}

function* childSteps(node: SyntaxNode, shell: Shell): Iterable<Step> {
  const children: SyntaxNode[] = [];
  forEachChild(node, (child) => children.push(child));
  const isPiped = node.type === 'Pipeline' && node.commands.length > 1;
  for (const child of children) yield* nodeSteps(child, isPiped ? subshellOf(shell) : shell);
}

function* nodeSteps(node: SyntaxNode, shell: Shell): Iterable<Step> {
  if (node.type === 'Command') return yield* simpleCommandSteps(node, shell);
  if (node.type === 'Script' && node.errors?.[0]) {
    const { message, pos } = node.errors[0];
    throw new Failure(plainLine(`the line is not valid bash: ${message}, at character ${pos + 1}.`));
  }
  if (node.type === 'Function') shell.functions.add(node.name.value);
  if (node.type === 'Assignment') shell.variables.delete(node.name);
  const isSubshell =
    node.type === 'Subshell' || node.type === 'CommandExpansion' || node.type === 'ProcessSubstitution';
  yield* childSteps(node, isSubshell ? subshellOf(shell) : shell);
  if (node.type === 'Redirect') yield* redirectSteps(node, shell);
}

export function lineSteps(line: string, shell: Shell): Iterable<Step> {
  return nodeSteps(parse(line), shell);
}

export function newShell(cwd: string, variables: Record<string, string>): Shell {
  return { cwd, variables: new Map(Object.entries(variables)), functions: new Set(), exported: [], depth: 0 };
}
