// Adds rules to the user's file. It only ever appends, so comments and layout stay as they are.
import { appendFileSync, existsSync, mkdirSync, statSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import type { PolicyInput } from '../policy/input.ts';
import { isStrict, openRulebook } from '../policy/rulebook.ts';
import type { Allowance } from '../policy/types.ts';
import { codeOf, Failure, messageOf } from '../runtime/failure.ts';
import { compileRules } from './compile.ts';
import { draftOf, formatRule } from './format.ts';
import { loadRules, pathContextOf } from './load.ts';
import { bareInput, sampleOf } from './sample.ts';
import { userRulesFile } from './sources.ts';
import { fileFailure, readTextFile } from './text-file.ts';

/** Appends those of the TOML tables that the file does not hold yet. */
export function appendRules(tables: string[], file: string = userRulesFile): void {
  const before = existsSync(file) ? readTextFile(file) : '';
  const present = `${before.replaceAll('\r\n', '\n').trimEnd()}\n\n`;
  const missing = tables.filter((table) => !present.includes(`${table}\n`));
  if (missing.length === 0) return;
  const lead = before === '' ? 'version = 1\n\n' : before.endsWith('\n') ? '\n' : '\n\n';
  const addition = (lead + missing.join('\n')).replaceAll('\n', before.includes('\r\n') ? '\r\n' : '\n');
  try {
    compileRules(before + addition, file, 'user');
  } catch (error) {
    throw new Failure(`nothing was saved, because the file would not load with the new rule: ${messageOf(error)}`);
  }
  const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  try {
    mkdirSync(dirname(file), { recursive: true });
    appendFileSync(file, addition);
  } catch (error) {
    // Half a rule could be a wider rule.
    if (codeOf(error) === 'ENOSPC' || codeOf(error) === 'EDQUOT') truncateSync(file, size);
    throw fileFailure(file, `can't add the rule (${codeOf(error)}). Check the file's owner and the free space.`);
  }
}

/** Whether a deny or prompt rule stands against an allowance, so that a plain allow rule would not do. */
export function needsException(allowance: Allowance, input: PolicyInput): boolean {
  const sample = sampleOf(allowance, input.places.workspace);
  return (allowance.modes ?? input.rules.modes).some((mode) =>
    openRulebook({ ...input, mode, allowances: [] })
      .matching(sample)
      .some(isStrict),
  );
}

/**
 * Records a yes for this workspace or for all, and returns the file. Give the run's policy input if there is one: it knows the
 * rules from `--rules`, a proposal's copy and the agent's own state.
 */
export async function rememberAllowance(
  allowance: Allowance,
  workspace: string,
  given?: PolicyInput,
  everywhere = false,
): Promise<string> {
  const input = given ?? bareInput('ask', (await loadRules({ workspace })).rules, pathContextOf(workspace));
  const draft = draftOf(allowance, input.places, input.agent.likelyState);
  if (!draft) throw new Failure("a rule can't name a process. Allow the signal for this run instead.");
  const effect = !allowance.hook && needsException(allowance, input) ? 'exception' : 'allow';
  // An agent keeps its state in one place, whatever the workspace.
  appendRules([formatRule({ ...draft, effect, workspace: draft.roles || everywhere ? undefined : workspace })]);
  return userRulesFile;
}
