import { BASE_MODES, type RuleSet } from '../policy/input.ts';
import { lineageOf } from '../policy/modes.ts';
import { Failure } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';
import { suggestion } from '../text/suggest.ts';
import type { RuleFile } from './rule-file.ts';
import { fileFailure } from './text-file.ts';

const unknownMode = (name: string, modes: string[]) => `there is no mode "${name}". ${suggestion(name, modes)}`;

export function checkMode(rules: RuleSet, name: string): void {
  if (!rules.modes.includes(name)) throw new Failure(plainLine(unknownMode(name, rules.modes)));
}

/** Checks every definition and use of a mode's name in the files. The `former` names may be used too. */
export function checkModes(files: RuleFile[], former: string[] = []): void {
  const defined = new Map<string, RuleFile['modes'][number]>();
  const isBuiltIn = (name?: string) => BASE_MODES.some((mode) => mode === name);
  for (const mode of files.flatMap((file) => file.modes)) {
    const earlier = defined.get(mode.name);
    if (isBuiltIn(mode.name)) throw fileFailure(mode.place, `"${mode.name}" is a built-in mode. Choose another name.`);
    if (earlier && earlier.parent !== mode.parent) {
      throw fileFailure(mode.place, `${earlier.place} already defines the mode "${mode.name}". Choose another name.`);
    }
    defined.set(mode.name, earlier ?? mode);
  }
  for (const name of former)
    if (!defined.has(name) && !isBuiltIn(name)) defined.set(name, { name, parent: 'ask', place: '' });
  const modes = [...BASE_MODES, ...defined.keys()];
  const parents = [...defined.values()].map(({ name, parent }): [string, string] => [name, parent]);
  for (const { parent, place } of defined.values()) {
    if (!modes.includes(parent)) throw fileFailure(place, unknownMode(parent, modes));
  }
  for (const { name, place } of defined.values()) {
    if (!isBuiltIn(lineageOf({ parents }, name).at(-1))) {
      throw fileFailure(place, `the modes that "${name}" extends form a loop. End the chain at a built-in mode.`);
    }
  }
  for (const rule of files.flatMap((file) => file.rules)) {
    const unknown = rule.modes?.find((name) => !modes.includes(name));
    if (unknown !== undefined) throw fileFailure(rule.id, unknownMode(unknown, modes));
  }
}
