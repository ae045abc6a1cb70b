// Where the tables and keys of a valid TOML text stand. The parser does not keep that.

export type KeyPath = readonly PropertyKey[];

const TOKEN = /"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\n]*|[[\]{}=\n]|[\w-]+/gs;

/** The line of a key, or of the nearest table or key that holds it. */
export function findLines(text: string): (path: KeyPath) => number {
  const lines = new Map<string, number>();
  const counts = new Map<string, number>();
  let [table, names] = [[] as PropertyKey[], [] as string[]];
  let [line, depth, brackets, inValue] = [1, 0, 0, false];
  const note = (path: KeyPath) => {
    for (let length = path.length; length > 0 && !lines.has(path.slice(0, length).join('\0')); length--) {
      lines.set(path.slice(0, length).join('\0'), line);
    }
  };

  for (const [token] of `${text}\n`.matchAll(TOKEN)) {
    if (token === '\n') {
      if (!inValue && brackets > 0) {
        const count = counts.get(names.join('\0')) ?? 0;
        counts.set(names.join('\0'), count + 1);
        table = brackets === 2 ? [...names, count] : names;
        note(table);
      }
      if (depth === 0) [names, brackets, inValue] = [[], 0, false];
      line += 1;
    } else if (inValue) {
      if (token === '[' || token === '{') depth += 1;
      else if (token === ']' || token === '}') depth -= 1;
      else if (token.includes('\n')) line += token.split('\n').length - 1;
    } else if (token === '=') {
      note([...table, ...names]);
      inValue = true;
    } else if (token === '[') brackets += 1;
    else if (token !== ']' && token[0] !== '#') names.push(token.replace(/^["']|["']$/g, ''));
  }

  return (path) => {
    for (let length = path.length; length > 0; length--) {
      const found = lines.get(path.slice(0, length).join('\0'));
      if (found) return found;
    }
    return 1;
  };
}
