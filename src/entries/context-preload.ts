// Loaded into a Node agent that takes neither context nor hooks for one launch. It adds the run's context file, as it
// is at that moment, to the system text of each request to the model.
import { readFileSync } from 'node:fs';

export interface PreloadOptions {
  file: string;
  /** Where a request keeps the parts of its system text, as dotted keys. */
  lists: string[];
  /** The word of NODE_OPTIONS that loads this. */
  option: string;
  /** Set in the agent's last process, after any relaunch. Its children are commands, which don't need this. */
  finalVariable: string;
}

/** A copy with one more part, or undefined when the value has no such list. */
function withPart(value: unknown, [key, ...rest]: string[], file: string): unknown {
  if (key === undefined) return Array.isArray(value) ? [...value, { text: readFileSync(file, 'utf8') }] : undefined;
  if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
  const inner = withPart((value as Record<string, unknown>)[key], rest, file);
  return inner && { ...value, [key]: inner };
}

export function install({ file, lists, option, finalVariable }: PreloadOptions): void {
  if (!process.env[finalVariable]) return;
  const others = process.env.NODE_OPTIONS?.replace(option, '').trim();
  if (others) process.env.NODE_OPTIONS = others;
  else delete process.env.NODE_OPTIONS;

  // Each kind of login has its own HTTP client. This is the one step that they share.
  const paths = lists.map((list) => list.split('.'));
  JSON.stringify = new Proxy(JSON.stringify, {
    apply(stringify, self, [value, ...options]) {
      const request = paths.reduce<unknown>((found, path) => found ?? withPart(value, path, file), undefined);
      return Reflect.apply(stringify, self, [request ?? value, ...options]);
    },
  });
}
