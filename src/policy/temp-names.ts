// The names that programs give a file's new content before they rename it into place.
import { splitGlob, wordMatcher } from './globs.ts';
import type { RuleSet } from './input.ts';
import { nameOf } from './paths.ts';

export interface TempName {
  /** The names of the files that it may be meant to replace. */
  targets: string[];
  /** It fits a pattern that names no file, such as sed's. */
  nameless: boolean;
}

type TempNameReader = (name: string) => TempName | undefined;

const sureReaders = new WeakMap<RuleSet, TempNameReader>();

export function tempNameReader(patterns: string[]): TempNameReader {
  const nameless = patterns.filter((pattern) => !pattern.includes('NAME')).map(wordMatcher);
  const named = patterns
    .filter((pattern) => pattern.includes('NAME'))
    .map((pattern) => {
      const [before = '', after = ''] = pattern.split('NAME');
      return { before: splitGlob(before).texts.join(''), fits: wordMatcher(`*${after}`), ends: wordMatcher(after) };
    });
  return (name) => {
    const targets = new Set<string>();
    for (const { before, fits, ends } of named) {
      if (!name.startsWith(before) || !fits(name)) continue;
      for (let end = before.length + 1; end < name.length; end++) {
        if (ends(name.slice(end))) targets.add(name.slice(before.length, end));
      }
    }
    targets.delete('.');
    targets.delete('..');
    const fitsNameless = nameless.some((matches) => matches(name));
    return targets.size > 0 || fitsNameless ? { targets: [...targets], nameless: fitsNameless } : undefined;
  };
}

export function readSureTempName(name: string, rules: RuleSet): TempName | undefined {
  if (!sureReaders.has(rules)) sureReaders.set(rules, tempNameReader(rules.tempNames.sure));
  return sureReaders.get(rules)?.(name);
}

/** The file that a temp file is to replace, when its name leaves no doubt. */
export function targetOfTemp(path: string, rules: RuleSet): string | undefined {
  const name = nameOf(path);
  const target = readSureTempName(name, rules)?.targets[0];
  return target && path.slice(0, -name.length) + target;
}
