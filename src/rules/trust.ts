// A workspace's rules file came with the repository, so what it loosens counts only for content that the user has seen.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { lineageOf } from '../policy/modes.ts';
import { isStrict } from '../policy/rulebook.ts';
import { stateFolder } from '../runtime/folders.ts';
import { saveFile } from '../runtime/runs.ts';
import type { RuleFile } from './rule-file.ts';
import { readTextFile } from './text-file.ts';

const digest = (text: string): string => createHash('sha256').update(text).digest('hex');
const recordOf = (workspace: string, text: string): string =>
  `${JSON.stringify({ v: 1, workspace, sha256: digest(text) })}\n`;

export function trustFile(workspace: string): string {
  return join(stateFolder, 'trust', `${digest(workspace)}.json`);
}

export function isTrusted(workspace: string, text: string): boolean {
  const file = trustFile(workspace);
  return existsSync(file) && readTextFile(file) === recordOf(workspace, text);
}

export function recordTrust(workspace: string, text: string): void {
  mkdirSync(join(stateFolder, 'trust'), { recursive: true, mode: 0o700 });
  saveFile(trustFile(workspace), recordOf(workspace, text));
}

export function revokeTrust(workspace: string): void {
  rmSync(trustFile(workspace), { force: true });
}

/** What is left of a file that is not trusted: its deny and prompt rules, and its modes that come down to ask or plan. */
export function tighteningPart(file: RuleFile): RuleFile {
  const parents = file.modes.map(({ name, parent }): [string, string] => [name, parent]);
  return {
    ...file,
    rules: file.rules
      .filter(isStrict)
      .map((rule) => (rule.effect === 'prompt' ? { ...rule, onlyTightens: true } : rule)),
    modes: file.modes.filter(({ name }) => ['ask', 'plan'].includes(lineageOf({ parents }, name).at(-1) as string)),
    programs: [],
    tempNames: { sure: [], likely: [] },
    lockfiles: [],
  };
}

/** How many of a file's entries wait for trust. */
export function countWithheld(whole: RuleFile, part: RuleFile): number {
  const size = ({ rules, modes, programs, lockfiles, tempNames }: RuleFile) =>
    [rules, modes, programs, lockfiles, tempNames.sure, tempNames.likely].flat().length;
  return size(whole) - size(part);
}
