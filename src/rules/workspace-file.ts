// A workspace's rules file changes with git, and a run can write it. So it tightens at once, and neither what it adds
// nor what it drops loosens the rules until the user accepts it.
import { constants } from 'node:fs';
import type { Rule } from '../policy/input.ts';
import { workspaceRulesFile } from '../runtime/folders.ts';
import { readWholeFile } from '../runtime/regular-file.ts';
import { type CompiledSource, compileSource } from './compiled.ts';
import { acceptedFile, hold, holdAsAccepted, holdAsUnaccepted } from './held.ts';
import type { RuleFile } from './rule-file.ts';
import type { Source } from './sources.ts';
import { fileFailure, readTextFile } from './text-file.ts';
import { countWithheld, isTrusted, revokeTrust, tighteningPart } from './trust.ts';

const CONFLICT = /^<{7}(?: .*)?\r?\n/m;
const CONFLICT_MARK = /^([<|=>])\1{6}(?: .*)?\r?$/;
/** Past so many rules, one that has only grown is reported as dropped. */
const MAX_COMPARED = 200;
/** A rule matches more for each further entry in one of these. */
const SUBJECTS = ['commands', 'writes', 'reads', 'sockets', 'addresses', 'hosts', 'tools', 'modes'] as const;

export interface WorkspaceRules {
  /** The file as it is: none, one, or the two sides of a merge conflict. */
  present: CompiledSource[];
  /** What counts of it. */
  inForce: RuleFile[];
  /** What still counts of its earlier versions. */
  earlier: RuleFile[];
  /** How many of its entries wait for trust. */
  withheld: number;
  /** The rules in force that it no longer has. */
  dropped: Rule[];
  /** Modes that it has given another parent. Neither meaning need be the tighter, so they are not offered. */
  redefined: string[];
  /** Every mode that it or an earlier version defines, trusted or not. */
  modeNames: string[];
  /** Call it before these rules are put in force. */
  remember(): void;
}

const keyOf = ({ id: _id, reason: _reason, onlyTightens: _tightens, ...rule }: Rule): string => JSON.stringify(rule);
const keysOf = (files: RuleFile[]): Set<string> => new Set(files.flatMap(({ rules }) => rules.map(keyOf)));

/** Whether `rule` is the same but for more commands, paths or modes. */
function isGrownFrom(old: Rule, rule: Rule): boolean {
  const rest = (one: Rule) => keyOf({ ...one, ...Object.fromEntries(SUBJECTS.map((key) => [key, one[key] && true])) });
  const hasAll = (key: (typeof SUBJECTS)[number]) => {
    const entries = new Set(rule[key]?.map((entry) => JSON.stringify(entry)));
    return old[key]?.every((entry) => entries.has(JSON.stringify(entry))) ?? true;
  };
  return rest(old) === rest(rule) && SUBJECTS.every(hasAll);
}

function droppedFrom(earlier: RuleFile[], inForce: RuleFile[]): Rule[] {
  const [gone = [], now = []] = [earlier, inForce].map((files) => files.flatMap(({ rules }) => rules));
  if (gone.length > MAX_COMPARED || now.length > MAX_COMPARED) return gone;
  return gone.filter((old) => !now.some((rule) => isGrownFrom(old, rule)));
}

/** Ours and theirs, each with the other's lines left blank, so that a rule keeps its line number. */
function sidesOf(text: string): string[] {
  return ['<', '='].map((side) => {
    let part = '>';
    const lines = text.split('\n').map((line) => {
      const mark = CONFLICT_MARK.exec(line)?.[1];
      part = mark ?? part;
      return !mark && (part === side || part === '>') ? line : '';
    });
    return lines.join('\n');
  });
}

function holdsItself(file: string, text: string): boolean {
  try {
    const bytes = readWholeFile(file, Buffer.byteLength(text) + 3, constants.O_NOFOLLOW);
    return new TextDecoder().decode(bytes) === text;
  } catch {
    return false;
  }
}

async function compilePresent(source: Source, forRun: boolean): Promise<CompiledSource[]> {
  const text = readTextFile(source.file);
  const compile = (one: string) => compileSource(source, forRun, one);
  try {
    return [await compile(text)];
  } catch (error) {
    const sides = CONFLICT.test(text) && (await Promise.all(sidesOf(text).map(compile)).catch(() => undefined));
    if (sides) return sides;
    if (!forRun || holdsItself(source.file, text)) throw error;
    // The run can read its log, and may have pointed the link at a hidden file.
    throw fileFailure(source.file, 'it is a link to a file that does not load. `planguard rules test` says why.');
  }
}

export async function loadWorkspaceFile(
  workspace: string,
  source: Source | undefined,
  forRun: boolean,
  heldFiles: string[],
): Promise<WorkspaceRules> {
  const present = source ? await compilePresent(source, forRun) : [];
  const held = await Promise.all(heldFiles.map((file) => compileSource({ file, origin: 'workspace' }, forRun)));
  const accepted = held.find(({ file }) => file === acceptedFile(workspace));
  const trusted = present.find(({ text }) => present.length === 1 && isTrusted(workspace, text));
  const inForce = trusted ? [trusted] : present.map(tighteningPart);

  const known = keysOf(inForce);
  const isNew = (rule: Rule) => !known.has(keyOf(rule)) && known.add(keyOf(rule));
  const earlier = held.map((version): RuleFile => {
    const part = tighteningPart(version);
    const renamed = (id: string) => `${id.replace(version.file, () => workspaceRulesFile(workspace))}, as it was`;
    return {
      ...part,
      rules: part.rules.filter(isNew).map((rule) => ({ ...rule, id: renamed(rule.id) })),
      // A deny rule finds a command by what these say of its names and options.
      programs: version === accepted && version.text !== trusted?.text ? version.programs : [],
    };
  });
  const modes = [...inForce, ...earlier, ...(accepted ? [accepted] : [])].flatMap((file) => file.modes);
  const parents = new Map(modes.map(({ name, parent }) => [name, parent]));
  const heldKeys = keysOf(held);

  function remember(): void {
    if (trusted && trusted.text !== accepted?.text) {
      holdAsUnaccepted(workspace);
      holdAsAccepted(workspace, trusted.text);
      return;
    }
    const heldModes = new Set(earlier.flatMap((file) => file.modes.map(({ name, parent }) => `${name} ${parent}`)));
    for (const version of trusted ? [] : present) {
      const { rules, modes } = tighteningPart(version);
      const addsMode = modes.some(({ name, parent }) => !heldModes.has(`${name} ${parent}`));
      if (addsMode || rules.some((rule) => !heldKeys.has(keyOf(rule)))) hold(workspace, version.text);
    }
    // A permission that was taken out must not return with a checkout.
    const kept = keysOf(present);
    if (accepted?.rules.some((rule) => rule.effect !== 'deny' && !kept.has(keyOf(rule)))) revokeTrust(workspace);
  }

  return {
    present,
    inForce,
    earlier,
    withheld: Math.max(0, ...present.map((whole, at) => countWithheld(whole, inForce[at] as RuleFile))),
    dropped: droppedFrom(earlier, inForce),
    redefined: [...new Set(modes.flatMap(({ name, parent }) => (parents.get(name) === parent ? [] : name)))],
    modeNames: [...present, ...held].flatMap((file) => file.modes.map(({ name }) => name)),
    remember,
  };
}
