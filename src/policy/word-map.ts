import { splitGlob, wordMatcher } from './globs.ts';

interface Entry<Value> {
  glob: string;
  matches?: (word: string) => boolean;
  value: Value;
}

/** A map whose keys are word globs. A look-up tests only the globs that begin and end as the word does. */
export class WordMap<Value> {
  readonly literals: Map<string, Value> = new Map();
  private wild?: Map<string, Entry<Value>>;
  private byEnds?: Map<string, Entry<Value>[]>;
  private shapes?: [head: number, tail: number][];

  /** The value of a glob, made on first use. */
  slot(glob: string, make: () => Value): Value {
    const { texts } = splitGlob(glob);
    const [head = '', tail = ''] = [texts[0], texts.at(-1)];
    if (texts.length === 1) {
      if (!this.literals.has(head)) this.literals.set(head, make());
      return this.literals.get(head) as Value;
    }
    this.wild ??= new Map();
    let entry = this.wild.get(glob);
    if (!entry) {
      entry = { glob, value: make() };
      this.wild.set(glob, entry);
      this.byEnds ??= new Map();
      this.shapes ??= [];
      const key = `${head}\0${tail}`;
      if (this.byEnds.get(key)?.push(entry) === undefined) this.byEnds.set(key, [entry]);
      if (!this.shapes.some(([a, b]) => a === head.length && b === tail.length)) {
        this.shapes.push([head.length, tail.length]);
      }
    }
    return entry.value;
  }

  /** Adds to `found` the values of the globs that match. */
  find(word: string, found: Value[] = []): Value[] {
    const literal = this.literals.get(word);
    if (literal !== undefined) found.push(literal);
    if (!this.shapes) return found;
    for (const [head, tail] of this.shapes) {
      if (head + tail > word.length) continue;
      for (const entry of this.byEnds?.get(`${word.slice(0, head)}\0${word.slice(word.length - tail)}`) ?? []) {
        entry.matches ??= wordMatcher(entry.glob);
        if (entry.matches(word)) found.push(entry.value);
      }
    }
    return found;
  }

  *values(): Iterable<Value> {
    yield* this.literals.values();
    for (const entry of this.wild?.values() ?? []) yield entry.value;
  }
}
