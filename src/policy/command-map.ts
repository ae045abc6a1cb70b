import {
  isOption,
  mayContain,
  mayGive,
  mayLead,
  repeats,
  type Synonyms,
  surelyContains,
  surelyLeads,
  toWords,
  type Word,
} from './arguments.ts';
import { escapeGlob, spellingsOf } from './globs.ts';
import type { Program, Rule } from './input.ts';
import type { Invocation } from './invocations.ts';
import { PathMap } from './path-map.ts';
import { expandPath, type PathContext } from './rule-paths.ts';
import { WordMap } from './word-map.ts';

interface Pattern {
  rule: Rule;
  program: string;
  globs: string[];
  words?: Word[];
  except?: Word[][];
}

/** Patterns by their operands in turn. A program's branch is built when it first runs. */
interface Node {
  waiting: Pattern[];
  patterns: Pattern[];
  next?: WordMap<Node>;
}

const PLAIN_NAME = /^[\w.+-]+$/;

const HOME = /^(?:~|\$HOME|\$\{HOME\})(?=\/|$)/;

const newNode = (): Node => ({ waiting: [], patterns: [] });

export function givesGrant(rule: Rule): boolean {
  return (
    rule.commands !== undefined && Boolean(rule.network || rule.grammar || rule.sockets || rule.writes || rule.reads)
  );
}

/** The shell has put the home folder in place of `~` before a program sees it. */
function spellingsOfLine(words: string[], { home, variables }: PathContext): string[][] {
  const lines = spellingsOf(words.join('\0')).map((text) => text.split('\0'));
  if (!words.some((word) => HOME.test(word))) return lines;
  const atHome = (folder: string) =>
    lines.map((line) => line.map((word) => word.replace(HOME, () => escapeGlob(folder))));
  return [...lines, ...[...new Set([home, variables.HOME || home])].flatMap(atHome)];
}

function grow(root: Node, areStrict: boolean): void {
  for (const pattern of root.waiting.splice(0)) {
    let node = root;
    for (const [at, glob] of pattern.globs.entries()) {
      // An option's value need not be an argument of its own.
      if (isOption(glob) || (areStrict && isOption(pattern.globs[at - 1] ?? ''))) continue;
      node.next ??= new WordMap();
      node = node.next.slot(glob, newNode);
    }
    node.patterns.push(pattern);
  }
}

function operandsIn(args: string[]): number {
  return args.filter((argument) => !isOption(argument)).length;
}

const operandsOf = (words: Word[]): Word[] => words.filter((word) => !word.isOption);

/** Less those that are limited to another subcommand. */
function synonymsOf(programs: Program[], args: string[]): Synonyms {
  const found: Synonyms = [];
  for (const { synonyms = [] } of programs) {
    for (const names of synonyms) {
      if (isOption(names[0] as string)) found.push(names);
      else if (args.includes(names[0] as string)) found.push(names.slice(1));
    }
  }
  return found;
}

/** A deny or prompt rule errs toward matching, and its exceptions toward not. */
function restricts({ rule, words = [], except = [] }: Pattern, { args, options, programs }: Invocation): boolean {
  const synonyms = rule.with || words.some((word) => word.isOption) ? synonymsOf(programs, args) : [];
  if (rule.with && !toWords(rule.with).some((word) => mayContain(word, args, synonyms))) return false;
  if (!words.every((word) => !word.isOption || mayContain(word, args, synonyms))) return false;

  // The word after an option is an operand, or else that option's value, which may stand anywhere.
  const isValue = (word: Word, option: Word | undefined) =>
    option?.isOption && !option.halves && options?.get(option.text) !== 1 && mayGive(option, word, args, synonyms);
  let leading = operandsOf(words);
  let end = mayLead(leading, args, options);
  if (end < 0) {
    leading = words.filter((word, at) => !word.isOption && !isValue(word, words[at - 1]));
    end = mayLead(leading, args, options);
  }
  if (end < 0) return false;
  if (rule.maxOperands !== undefined && operandsIn(args.slice(end)) > rule.maxOperands) return false;
  if (rule.exact) {
    const others = words.filter((word) => !leading.includes(word));
    if (!args.slice(end).every((argument) => repeats(argument, others, synonyms))) return false;
  }
  return !except.some(
    (list) =>
      (list[0]?.isOption && surelyContains(list, args)) ||
      (list.every((word) => !word.isOption || surelyContains([word], args)) &&
        (operandsOf(list).length === 0 || surelyLeads([...leading, ...operandsOf(list)], args, options) >= 0)),
  );
}

/** Where more than the start of a read-only command is at stake, no other reading of the options may exist. */
function permits({ rule, words = [], except = [] }: Pattern, { args, options, indirect }: Invocation): boolean {
  if (indirect && givesGrant(rule)) return false;
  const mustBeSure = rule.effect === 'exception' || (givesGrant(rule) && !rule.grammar);
  const end = (mustBeSure ? surelyLeads : mayLead)(words, args, options);
  if (end < 0 || (rule.exact && args.length !== words.length)) return false;
  if (rule.maxOperands !== undefined && operandsIn(args.slice(end)) > rule.maxOperands) return false;
  return !except.some((list) => list.every((word) => mayContain(word, args)));
}

/** An exception may repeat the start of its command: "git push --force" beside "git". */
function exceptionsOf({ rule, program, globs }: Pattern, places: PathContext): Word[][] {
  const lists = (rule.except ?? []).flatMap((list) => spellingsOfLine(list, places));
  return lists.map((list) => {
    const command = [program, ...globs];
    const differs = list.findIndex((word, index) => word !== command[index]);
    return toWords(differs < 0 ? list : list.slice(differs));
  });
}

/** Command rules by program and words, so that a look-up costs the same however many there are. */
export class CommandMap {
  private readonly byName = new WordMap<Node>();
  private readonly byPath = new PathMap<Node>();
  private readonly pathNodes = new Map<string, Node>();
  /** The rules that name a program outright, until that program first runs. */
  private readonly unread = new Map<string, Rule[]>();

  constructor(
    rules: Rule[],
    private readonly places: PathContext,
    /** They are deny and prompt rules. */
    private readonly areStrict: boolean,
  ) {
    for (const rule of rules) {
      for (const command of rule.commands ?? []) {
        const program = command[0] as string;
        const listed = this.unread.get(program);
        if (listed) {
          if (listed.at(-1) !== rule) listed.push(rule);
        } else if (PLAIN_NAME.test(program)) this.unread.set(program, [rule]);
        else this.add(rule, command);
      }
    }
  }

  private nodeOf(program: string): Node {
    if (!program.includes('/')) return this.byName.slot(program, newNode);
    if (!this.pathNodes.has(program)) {
      const [glob, node] = [expandPath(program, this.places), newNode()];
      this.pathNodes.set(program, node);
      if (glob) this.byPath.add(glob, node);
    }
    return this.pathNodes.get(program) as Node;
  }

  private add(rule: Rule, command: string[]): void {
    for (const [program = '', ...globs] of spellingsOfLine(command, this.places))
      this.nodeOf(program).waiting.push({ rule, program, globs });
  }

  private read(name: string): void {
    for (const rule of this.unread.get(name) ?? []) {
      for (const command of rule.commands ?? []) if (command[0] === name) this.add(rule, command);
    }
    this.unread.delete(name);
  }

  find(invocations: Invocation[]): Rule[] {
    const found = new Set<Rule>();
    for (const invocation of invocations) {
      const roots = invocation.paths.flatMap((path) => this.byPath.find(path));
      for (const name of invocation.names) {
        this.read(name);
        this.byName.find(name, roots);
      }
      const nodes = new Set(roots);
      for (const node of nodes) {
        if (node.waiting.length > 0) grow(node, this.areStrict);
        if (node.next)
          for (const argument of invocation.args) for (const one of node.next.find(argument)) nodes.add(one);
        for (const pattern of node.patterns) {
          if (found.has(pattern.rule)) continue;
          pattern.words ??= toWords(pattern.globs);
          pattern.except ??= exceptionsOf(pattern, this.places);
          if ((this.areStrict ? restricts : permits)(pattern, invocation)) found.add(pattern.rule);
        }
      }
    }
    return [...found];
  }
}
