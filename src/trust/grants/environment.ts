// The variables of a granted program. Those that load code or settings are as the user had them at the start.
import { NotReading, quoted } from '../../policy/grammars/fault.ts';
import type { VariableRules } from '../../policy/grammars/schema.ts';
import { splitVariable } from '../host.ts';
import { isAmong } from '../names.ts';
import { RUNTIMES } from '../runtimes.ts';
import type { Reach } from './reach.ts';

/** With no value, a variable is removed. */
export type VariableChanges = Record<string, string | undefined>;

export interface Environment {
  rules: VariableRules[];
  entries: string[];
  /** Entries that planguard, or the user's own wrapper of the program, has set. */
  vouched: string[];
  /** Whether a variable that no list names stays as the command gave it. Otherwise it goes back to the user's value. */
  keepsUnlisted: boolean;
}

/** The loader splits at each of these. */
const partsOf = (value: string): string[] => value.split(/[:; ]/);
const setOf = (value: string): string => [...new Set(partsOf(value))].sort().join(':');

/** Returns the changes that the program must start with. Throws `NotReading` where no change would do. */
export function settleVariables(
  { rules, entries, vouched, keepsUnlisted }: Environment,
  reach: Pick<Reach, 'variables' | 'isOwnPlace' | 'requireSettled'>,
): VariableChanges {
  const { variables: start } = reach;
  const changes: VariableChanges = Object.create(null);
  // With no home folder, programs look for their settings in the current one.
  if (start.HOME !== undefined && !entries.some((entry) => entry.startsWith('HOME='))) changes.HOME = start.HOME;

  // Every entry counts, since programs differ on which of two with one name they take.
  for (const entry of entries) {
    const [name, given] = splitVariable(entry);
    const is = (list: keyof VariableRules) => rules.some((one) => isAmong(name, one[list]));
    const fault = (why: string) => new NotReading(`the variable ${quoted(name)} ${why} (\`env -u\` unsets it)`);
    if (is('refused')) throw fault('changes how the command is read');
    if (is('free')) continue;

    const users = Object.hasOwn(start, name) ? start[name] : undefined;
    if (given !== users && !vouched.includes(entry)) {
      const isListed = is('fixed') || is('own') || is('settled') || is('switches') || is('reset');
      // An agent's shell reads the user's start-up files again, which repeats what they add to a list.
      const isAsGood = given === '' || (is('own') && setOf(given) === setOf(users ?? ''));
      if ((isListed && isAsGood) || (!keepsUnlisted && (!isListed || is('reset')))) changes[name] = users;
      else if (isListed) throw fault('is not as it was when the run started');
    }

    const value = name in changes ? changes[name] : given;
    if (!value) continue;
    if (is('settled')) for (const path of value.split(':').filter(Boolean)) reach.requireSettled(path);
    // A name with a blank counts whole and in parts. A part that is no full path is looked for in the current folder.
    if (is('own') && ![...value.split(':'), ...value.split(/[:;]| (?=\/)/)].every(reach.isOwnPlace))
      throw fault('names a place that a run could write');
    const isSwitch = (word: string) => RUNTIMES.some(({ switches }) => isAmong(word, switches));
    if (is('switches') && !value.split(/\s+/).filter(Boolean).every(isSwitch))
      throw fault('has an option that is not known to be harmless');
  }
  return changes;
}

export function withChanges(entries: string[], changes: VariableChanges): string[] {
  const added = Object.entries(changes).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  return [...entries.filter((entry) => !Object.hasOwn(changes, splitVariable(entry)[0])), ...added];
}
