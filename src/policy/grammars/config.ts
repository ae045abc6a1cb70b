// Turns each line of a program's config file into the arguments that it stands for.
import { NotReading, quoted } from './fault.ts';
import type { Grammar } from './schema.ts';

const CURL_LINE =
  /^(-\S+(?!\S)|[\w.-]+)(?:(?:[ \t]*[=:][ \t]*|[ \t]+)(?:"((?:[^"\\]|\\.)*)"|([^\s"]\S*))(?:[ \t]+#.*)?)?$/;
const CURL_ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', v: '\v' };
const WGET_LINE = /^([\w-]+)[ \t]*=[ \t]*(.*)$/;

function curlArguments(line: string): string[] | undefined {
  const [, name, inQuotes, bare] = CURL_LINE.exec(line) ?? [];
  if (name === undefined) return undefined;
  const value = inQuotes?.replace(/\\(.)/g, (_, letter: string) => CURL_ESCAPES[letter] ?? letter) ?? bare;
  return [name.startsWith('-') ? name : `--${name}`, ...(value === undefined ? [] : [value])];
}

/** wget ignores case, dashes and underscores in a key, and sets a switch with `on` or `off`. */
function wgetArguments(line: string, grammar: Grammar): string[] | undefined {
  const [, key, value] = WGET_LINE.exec(line) ?? [];
  if (key === undefined) return undefined;
  const letters = (name: string) => name.toLowerCase().replace(/^--no-|[-_]/g, '');
  const isKey = (flag: string) => flag.startsWith('--') && letters(flag) === letters(key);
  const option = [...grammar.checked.flatMap((entry) => entry.flags), ...grammar.options].find(isKey);
  return [option ? `${option}=${value}` : (grammar.switches.find(isKey) ?? `--${key}`)];
}

export function configArguments(grammar: Grammar, text: string): string[][] {
  return text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '' && !line.startsWith('#'))
    .map((line) => {
      const args = grammar.config?.format === 'wgetrc' ? wgetArguments(line, grammar) : curlArguments(line);
      if (!args) throw new NotReading(`the line ${quoted(line)} is not one flag with its value`);
      return args;
    });
}
