import { isOption, mayContain, mayLead, surelyContains, surelyLeads, toWords, type Word } from './arguments.ts';
import { spellingsOf } from './globs.ts';
import type { Rule } from './input.ts';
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

const newNode = (): Node => ({ waiting: [], patterns: [] });

export function givesGrant(rule: Rule): boolean {
  return rule.commands !== undefined && Boolean(rule.network || rule.grammar || rule.sockets || rule.writes);
}

function spellingsOfLine(words: string[]): string[][] {
  return spellingsOf(words.join('\0')).map((text) => text.split('\0'));
}

function grow(root: Node): void {
  for (const pattern of root.waiting.splice(0)) {
    let node = root;
    for (const glob of pattern.globs) {
      if (isOption(glob)) continue;
      node.next ??= new WordMap();
      node = node.next.slot(glob, newNode);
    }
    node.patterns.push(pattern);
  }
}

function namesProgramAlone({ rule, globs }: Pattern): boolean {
  return globs.length === 0 && !rule.except && !rule.exact && rule.maxOperands === undefined;
}

function operandsIn(args: string[]): number {
  return args.filter((argument) => !isOption(argument)).length;
}

/** A deny or prompt rule errs toward matching, and its exceptions toward not. */
function restricts({ rule, words = [], except = [] }: Pattern, { args, options }: Invocation): boolean {
  const operands = (list: Word[]) => list.filter((word) => !word.isOption);
  const end = mayLead(operands(words), args, options);
  if (end < 0 || !words.every((word) => !word.isOption || mayContain(word, args))) return false;
  if (rule.maxOperands !== undefined && operandsIn(args.slice(end)) > rule.maxOperands) return false;
  if (rule.exact && args.slice(end).some((one) => !words.some((word) => word.isOption && word.matches(one))))
    return false;
  return !except.some(
    (list) =>
      list.every((word) => !word.isOption || surelyContains(word, args)) &&
      (operands(list).length === 0 || surelyLeads([...operands(words), ...operands(list)], args, options) >= 0),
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
function exceptionsOf({ rule, program, globs }: Pattern): Word[][] {
  return (rule.except ?? []).flatMap(spellingsOfLine).map((list) => {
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
    for (const [program = '', ...globs] of spellingsOfLine(command))
      this.nodeOf(program).waiting.push({ rule, program, globs });
  }

  private read(name: string): void {
    for (const rule of this.unread.get(name) ?? []) {
      for (const command of rule.commands ?? []) if (command[0] === name) this.add(rule, command);
    }
    this.unread.delete(name);
  }

  /** `readsArguments` is called if other arguments could give another answer. */
  find(invocations: Invocation[], readsArguments?: () => void): Rule[] {
    const found = new Set<Rule>();
    for (const invocation of invocations) {
      if (invocation.loads) readsArguments?.();
      const roots = invocation.paths.flatMap((path) => this.byPath.find(path));
      for (const name of invocation.names) {
        this.read(name);
        this.byName.find(name, roots);
      }
      const nodes = new Set(roots);
      for (const node of nodes) {
        grow(node);
        if (node.next || !node.patterns.every(namesProgramAlone)) readsArguments?.();
        if (node.next)
          for (const argument of invocation.args) for (const one of node.next.find(argument)) nodes.add(one);
        for (const pattern of node.patterns) {
          if (found.has(pattern.rule)) continue;
          pattern.words ??= toWords(pattern.globs);
          pattern.except ??= exceptionsOf(pattern);
          const isStrict = pattern.rule.effect === 'deny' || pattern.rule.effect === 'prompt';
          if ((isStrict ? restricts : permits)(pattern, invocation)) found.add(pattern.rule);
        }
      }
    }
    return [...found];
  }
}
