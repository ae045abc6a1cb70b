import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Failure, messageOf } from '../runtime/failure.ts';
import { runFolder, saveFile } from '../runtime/runs.ts';
import { OwnPrograms } from '../trust/unguarded.ts';
import { decodePlan } from './plan-file.ts';
import type { Roots } from './scope.ts';

/** Opens the text in the user's editor, and has `take` accept the result. If that fails, the edits are kept. */
export async function editInEditor(
  runId: string,
  roots: Roots,
  text: string,
  take: (edited: string) => Promise<unknown>,
): Promise<boolean> {
  const editor = process.env.VISUAL || process.env.EDITOR || 'vi';
  const own = new OwnPrograms([roots.root, roots.workspace]);
  if (!own.allowsLine(editor))
    throw new Failure(
      `the editor (${editor}) is missing, or a run could have written it. Set $EDITOR to an installed one.`,
    );
  // It runs unguarded, so it gets a copy in the run's folder.
  const file = join(runFolder(runId), `plan-edit-${Date.now()}.md`);
  saveFile(file, text);
  const child = spawn('/bin/sh', ['-c', `${editor} "$1"`, 'editor', file], {
    cwd: runFolder(runId),
    env: own.env,
    stdio: 'inherit',
  });
  const [status] = await once(child, 'exit');
  const bytes = readFileSync(file);
  const isChanged = !bytes.equals(Buffer.from(text));
  try {
    if (status !== 0) throw new Failure(`the editor (${editor}) failed, so the plan is as it was. Check $EDITOR.`);
    if (isChanged) await take(decodePlan(bytes));
  } catch (error) {
    if (isChanged) throw new Failure(`${messageOf(error)} Your text is in ${file}.`);
    rmSync(file);
    throw error;
  }
  rmSync(file);
  return isChanged;
}
