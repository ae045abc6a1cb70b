// planguard rules init, test, trust, import and schema.
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { counted } from '../audit/describe.ts';
import { prepareAcceptance } from '../rules/accept.ts';
import { compileShipped } from '../rules/compile.ts';
import { testExamples } from '../rules/examples.ts';
import { holdAsUnaccepted } from '../rules/held.ts';
import type { ImportFormat } from '../rules/import/import.ts';
import { loadRules, pathContextOf } from '../rules/load.ts';
import { userRulesFile } from '../rules/sources.ts';
import { schemaFile, starterText } from '../rules/starter.ts';
import { fileFailure } from '../rules/text-file.ts';
import { revokeTrust } from '../rules/trust.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { packageFolder, workspaceRulesFile } from '../runtime/folders.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { isLive, listRuns } from '../runtime/runs.ts';
import { findWorkspace } from '../runtime/workspace.ts';
import { plainLine, plainText } from '../text/plain.ts';
import { confirm } from './confirm.ts';
import type { SourceOptions } from './rules-input.ts';

/** The guard would refuse the write. This only says why, sooner and better. */
export function requireOutside(): void {
  if (process.env[INSIDE_VARIABLE])
    throw new Failure('only the user can change the rules, from outside the run. Ask the user.');
}

export function init({ project = false }: { project?: boolean }): void {
  requireOutside();
  const file = project ? workspaceRulesFile(findWorkspace()) : userRulesFile;
  try {
    mkdirSync(dirname(file), { recursive: true });
    if (project && realpathSync.native(dirname(file)) !== dirname(file)) {
      throw fileFailure(dirname(file), 'this is a link. Make it a folder of the workspace.');
    }
    writeFileSync(file, starterText(project), { flag: 'wx' });
  } catch (error) {
    if (error instanceof Failure) throw error;
    if (!existsSync(file)) throw fileFailure(file, `can't write it (${codeOf(error)}). Check its folder.`);
    console.log(plainLine(`${file} exists, and is left as it is.`));
    return;
  }
  console.log(plainLine(`Wrote ${file}`));
  console.log(`Uncomment what you need${project ? ', then run `planguard rules trust`' : ''}.`);
}

export async function test(more: string[], options: SourceOptions): Promise<void> {
  const workspace = findWorkspace(options.workspace);
  const { rules, files } = await loadRules({ workspace, files: [...(options.rules ?? []), ...more] });
  const all = [...Object.values(compileShipped(packageFolder)).flat(), ...files];
  // An untrusted file is tested whole: that is how its author checks it.
  const programs = all.flatMap((file) => file.programs);
  const results = all.flatMap((file) => testExamples(file, { ...rules, programs }, pathContextOf(workspace)));
  const failures = results.filter(({ fault }) => fault);
  for (const { rule, example, fault } of failures) console.log(plainLine(`${rule}: "${example}" ${fault}`));
  const tested = `${counted(results.length, 'example')} of ${counted(all.flatMap((file) => file.rules).length, 'rule')}`;
  console.log(failures.length > 0 ? `${failures.length} of ${tested} failed.` : `All ${tested} hold.`);
  process.exitCode = failures.length > 0 ? 1 : 0;
}

export async function trust(options: { revoke?: boolean; yes?: boolean; workspace?: string }): Promise<void> {
  requireOutside();
  const workspace = findWorkspace(options.workspace);
  const file = workspaceRulesFile(workspace);
  if (options.revoke) {
    revokeTrust(workspace);
    holdAsUnaccepted(workspace);
    return console.log(plainLine(`${file} is not trusted.`));
  }
  const { changes, exists, accept } = await prepareAcceptance(workspace);
  if (changes) console.log(plainText(changes));
  // A live run can have changed the file since the user read it.
  const asks = changes && !options.yes && process.stdin.isTTY && process.stderr.isTTY;
  if (asks && listRuns(workspace).some(isLive)) await confirm('Loosen the rules in this way?');
  accept();
  const trusted = `Trusted ${file} until it changes. To undo: planguard rules trust --revoke`;
  console.log(plainLine(exists ? trusted : `${file} is gone, and now so are its rules.`));
}

export async function importFile(file: string, { from }: { from?: ImportFormat }): Promise<void> {
  const { toml, carried, left } = (await import('../rules/import/import.ts')).importRules(file, from);
  process.stdout.write(toml);
  const summary = `planguard: carried over ${counted(carried, 'rule')}${left.length > 0 ? `, but not ${left.length}` : ''}`;
  // On a terminal the list has just been shown.
  console.error(process.stdout.isTTY || left.length === 0 ? `${summary}.` : [`${summary}:`, ...left].join('\n  '));
}

export function schema(): void {
  process.stdout.write(readFileSync(schemaFile));
}
