// What a shell script would `source`, worked out without running it. Every branch counts, so a word has many values.
import { resolve } from 'node:path';
import type { Command, SyntaxNode, Word, WordPart } from 'unbash';
import { folderOf } from '../policy/paths.ts';
import { statusOf } from '../runtime/real-place.ts';
import { matching } from './links.ts';
import { fromFolder, realFile } from './program.ts';

const MAX_VALUES = 256;
/** How often one file or function is read anew. */
const MAX_READINGS = 8;
/** The command chooses where a script starts, so a relative path stays relative until a `cd` leaves that folder. */
const ANY_FOLDER = ['.'];
const BEFORE_A_BUILTIN = ['builtin', 'command'];
const BRANCHING = ['If', 'Case', 'While', 'For'];
const MAY_SOURCE = /(?<![\w./])(\.|source)\s/;

const shellParser = (): typeof import('unbash') => require('unbash');

export interface Start {
  /** The script's path as `$0` has it. */
  self: string;
  variables: Record<string, string>;
  /** Returns the real path of a sourced file, if it is to be followed. */
  onSource(path: string, by: string): string | undefined;
  textOf(path: string): string;
}

function combined(lists: string[][]): string[] {
  let heads = [''];
  for (const tails of lists) {
    const fitting = heads.slice(0, Math.ceil(MAX_VALUES / tails.length));
    heads = fitting.flatMap((head) => tails.map((tail) => head + tail));
  }
  return heads;
}

class Reading {
  private readonly variables: Map<string, string[]>;
  private readonly readings = new Map<string | SyntaxNode, number>();
  private readonly functions = new Map<string, { file: string; body: SyntaxNode }>();
  private readonly open = new Set<string | SyntaxNode>();
  /** `$PWD/$0` is for a relative `$0`, and this one is absolute. But a command may put that path in a variable. */
  private readonly impossible: string | undefined;
  private cwd = ANY_FOLDER;
  private file = '';

  constructor(private readonly start: Start) {
    const given = Object.entries({ ...start.variables, 0: start.self });
    this.variables = new Map(given.map(([name, value]) => [name, [value]]));
    const isGiven = Object.entries(start.variables).some(([name, value]) => name !== '_' && value.includes(start.self));
    this.impossible = isGiven ? undefined : `./${start.self}`;
  }

  readScript(text: string): void {
    this.read(this.start.self, realFile(this.start.self) ?? '', () => shellParser().parse(text));
    // A trap or a computed name may call the others.
    for (const { file, body } of this.functions.values())
      if (!this.readings.has(body)) this.inSubshell(() => this.read(file, body, () => body));
  }

  private read(file: string, key: string | SyntaxNode, tree: () => SyntaxNode): string[] {
    const [outer, count] = [this.file, this.readings.get(key) ?? 0];
    if (this.open.has(key) || count >= MAX_READINGS) return [];
    this.readings.set(key, count + 1);
    this.open.add(key);
    this.file = file;
    const output = this.visit(tree());
    this.file = outer;
    this.open.delete(key);
    return output;
  }

  private variable(name: string): string[] {
    if (name === 'BASH_SOURCE') return [this.file];
    return name === 'PWD' ? this.cwd : (this.variables.get(name) ?? []);
  }

  private assign(name: string, values: string[]): void {
    this.variables.set(name, [...new Set([...this.variable(name), ...values])].slice(0, MAX_VALUES));
  }

  private places(paths: string[]): string[] {
    const place = (cwd: string, path: string) => (cwd === '.' ? path : fromFolder(cwd, path));
    return [...new Set(paths.flatMap((path) => this.cwd.map((cwd) => place(cwd, path))))].slice(0, MAX_VALUES);
  }

  private inSubshell(work: () => string[]): string[] {
    const { cwd } = this;
    const output = work();
    this.cwd = cwd;
    return output;
  }

  /** No value at all means that it is known only when the script runs. */
  private partValues(part: WordPart): string[] {
    if (part.type === 'DoubleQuoted') return combined(part.parts.map((one) => this.partValues(one)));
    if (part.type === 'SimpleExpansion') return this.variable(part.text.slice(1));
    if (part.type === 'CommandExpansion') return this.inSubshell(() => (part.script ? this.visit(part.script) : []));
    if (part.type !== 'ParameterExpansion') return 'value' in part ? [part.value] : this.visit(part);
    const [values, { operation }] = [part.prefix ? [] : this.variable(part.parameter), part];
    if (operation?.type === 'Default') {
      const given = operation.operator.endsWith('?') ? [] : this.values(operation.operand);
      if (operation.operator.endsWith('=')) this.assign(part.parameter, given);
      return [...values, ...given];
    }
    if (operation?.type === 'Remove' && operation.operator + operation.operand.text === '%/*')
      return values.map(folderOf);
    return operation ? [] : values;
  }

  private values(word: Word): string[] {
    const values = word.parts ? combined(word.parts.map((part) => this.partValues(part))) : [word.value];
    const isAtHome = /^~(\/|$)/.test(word.text);
    if (isAtHome) return combined([this.variable('HOME'), values.map((value) => value.slice(1))]);
    return values.filter((value) => value !== this.impossible);
  }

  private source(name: string): void {
    const searched = name.includes('/') ? [] : (this.start.variables.PATH?.split(':') ?? []);
    const onPath = searched.map((folder) => `${folder || '.'}/${name}`).find(statusOf);
    for (const path of this.places([onPath ?? name])) {
      const real = this.start.onSource(path, this.file);
      if (real !== undefined) this.read(path, real, () => shellParser().parse(this.start.textOf(real)));
    }
  }

  /** Returns what the command prints, for the few with which scripts find their own folder. */
  private run(command: Command): string[] {
    for (const item of [...command.prefix, ...command.args]) if (item.type === 'Assignment') this.visit(item);
    const words = [command.name, ...command.args].filter((word) => word?.type === 'Word') as Word[];
    const [name, ...args] = words
      .filter(({ value }) => !value.startsWith('-') && !BEFORE_A_BUILTIN.includes(value))
      .map((word) => this.values(word).filter(Boolean));
    const [paths = []] = args;
    const called = this.functions.get(name?.[0] ?? '');
    if (called) {
      for (const [at, values] of args.entries()) this.variables.set(`${at + 1}`, values);
      const output = this.read(called.file, called.body, () => called.body);
      for (const at of args.keys()) this.variables.delete(`${at + 1}`);
      return output;
    }
    switch (name?.[0]) {
      case '.':
      case 'source':
        for (const path of paths) this.source(path);
        return [];
      case 'cd':
      case 'pushd':
      case 'popd':
        this.cwd = paths.length > 0 ? this.places(paths) : ANY_FOLDER;
        return [];
      case 'pwd':
        return this.cwd.map((cwd) => (cwd.startsWith('/') ? resolve(cwd) : cwd));
      case 'dirname':
        return paths.map((path) => (path.includes('/') ? folderOf(path) : '.'));
      case 'readlink':
      case 'realpath':
        return this.places(paths).map((path) => (path.startsWith('/') && realFile(path)) || path);
      default:
        return [];
    }
  }

  private visit(node: SyntaxNode): string[] {
    if (node.type === 'Command') return this.run(node);
    if (node.type === 'Assignment' && node.value.type === 'Word') {
      this.assign(node.name, this.values(node.value));
      return [];
    }
    if (node.type === 'Function') {
      this.functions.set(node.name.value, { file: this.file, body: node.body });
      return [];
    }
    if (node.type === 'For') {
      const globs = (node.wordlist ?? []).flatMap((word) => this.values(word));
      const matches = globs.flatMap((glob) => (/^\/.*\*/.test(glob) ? matching(['/'], glob.slice(1)) : []));
      this.variables.set(node.name.value, [...globs, ...matches]);
    }
    const visitChildren = () => {
      let output: string[] = [];
      shellParser().forEachChild(node, (child) => {
        output = this.visit(child);
      });
      return output;
    };
    if (node.type === 'Subshell') return this.inSubshell(visitChildren);
    const [before, output] = [this.cwd, visitChildren()];
    if (BRANCHING.includes(node.type)) this.cwd = [...new Set([...before, ...this.cwd])].slice(0, MAX_VALUES);
    return output;
  }
}

export function followSources(text: string, start: Start): void {
  if (MAY_SOURCE.test(text)) new Reading(start).readScript(text);
}
