import { expandBraces } from './globs.ts';
import { WordMap } from './word-map.ts';

interface Node<Value> {
  values: Value[];
  children?: WordMap<Node<Value>>;
  /** The node of a `**` that follows. */
  anyDepth?: Node<Value>;
  repeats: boolean;
}

const MAX_RECENT = 32;

const newNode = <Value>(repeats = false): Node<Value> => ({ values: [], repeats });

function withAnyDepth<Value>(nodes: Node<Value>[]): Node<Value>[] {
  for (const { anyDepth } of nodes) if (anyDepth && !nodes.includes(anyDepth)) nodes.push(anyDepth);
  return nodes;
}

function step<Value>(nodes: Node<Value>[], part: string): Node<Value>[] {
  if (part === '' || nodes.length === 0) return nodes;
  const next: Node<Value>[] = [];
  for (const node of nodes) {
    if (node.repeats) next.push(node);
    node.children?.find(part, next);
  }
  return withAnyDepth(next);
}

function* valuesFrom<Value>(node: Node<Value>): Iterable<Value> {
  yield* node.values;
  if (node.anyDepth) yield* valuesFrom(node.anyDepth);
  for (const child of node.children?.values() ?? []) yield* valuesFrom(child);
}

/**
 * Path globs as a tree of their parts, so that a look-up costs the same however many there are. Dotfiles and names
 * with line breaks match like any other, and `a/**` matches `a` too.
 */
export class PathMap<Value> {
  private readonly root = newNode<Value>();
  /** Look-ups come in runs on one folder, or go back and forth between a few. */
  private last: { folder: string; nodes: Node<Value>[] } | undefined;
  private readonly recent = new Map<string, Node<Value>[]>();

  add(glob: string, value: Value): void {
    if (this.last) this.recent.clear();
    this.last = undefined;
    for (const plain of expandBraces(glob)) {
      let node = this.root;
      for (const part of plain.split('/')) {
        if (part === '' || (part === '**' && node.repeats)) continue;
        if (part === '**') {
          node.anyDepth ??= newNode(true);
          node = node.anyDepth;
        } else {
          node.children ??= new WordMap();
          node = node.children.slot(part, newNode);
        }
      }
      node.values.push(value);
    }
  }

  private reach(path: string): Node<Value>[] {
    const cut = path.lastIndexOf('/') + 1;
    const folder = path.slice(0, cut);
    if (this.last?.folder !== folder) {
      const nodes = this.recent.get(folder) ?? folder.split('/').reduce(step, withAnyDepth([this.root]));
      if (this.recent.size >= MAX_RECENT) this.recent.clear();
      this.recent.set(folder, nodes);
      this.last = { folder, nodes };
    }
    return step(this.last.nodes, path.slice(cut));
  }

  /** The values of the globs that match. */
  find(path: string): Value[] {
    const found: Value[] = [];
    for (const node of this.reach(path)) for (const value of node.values) found.push(value);
    return found;
  }

  /** Those that match everything below a folder. */
  findCovering(folder: string): Value[] {
    return this.reach(folder).flatMap((node) => (node.repeats ? node.values : []));
  }

  /** Those that can match an entry of a folder. */
  *findInside(folder: string): Iterable<Value> {
    for (const node of this.reach(folder)) {
      if (node.repeats) yield* node.values;
      for (const child of node.children?.values() ?? []) yield* child.values;
    }
  }

  /** Those that can match a folder or something below it. */
  *findBelow(folder: string): Iterable<Value> {
    for (const node of this.reach(folder)) yield* valuesFrom(node);
  }

  /** Those that spell out this folder on their way. */
  findThrough(folder: string): Iterable<Value> {
    let node: Node<Value> | undefined = this.root;
    for (const part of folder.split('/')) if (part) node = node?.children?.literals.get(part);
    return node ? valuesFrom(node) : [];
  }
}

/** A test of absolute paths against absolute globs. */
export function pathMatcher(globs: string[]): (path: string) => boolean {
  const map = new PathMap<true>();
  for (const glob of globs) map.add(glob, true);
  return (path) => map.find(path).length > 0;
}
