// A plan file is the agent's to write, so nothing here follows a link, waits on a FIFO or trusts a size.
import * as fs from 'node:fs';
import { basename, dirname } from 'node:path';
import { fsPath } from '../linux/names.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { readFileStart } from '../runtime/regular-file.ts';

export const MAX_PLAN_BYTES: number = 256 * 1024;
const { O_DIRECTORY, O_NOFOLLOW } = fs.constants;

export function plansFolder(root: string): string {
  return `${root}/.planguard/plans`;
}

/** Reaches a folder one name at a time. `work` gets a path that stays on that folder, whatever is renamed meanwhile. */
function inFolder<Result>(folder: string, work: (pinned: string) => Result, makeBelow?: string): Result {
  const PATH_ONLY = 0o10000000 | O_DIRECTORY | O_NOFOLLOW;
  let descriptor = fs.openSync('/', PATH_ONLY);
  try {
    let reached = '';
    for (const name of folder.split('/').filter(Boolean)) {
      const next = fsPath(`/proc/self/fd/${descriptor}/${name}`);
      const mayMake = makeBelow !== undefined && reached.length >= makeBelow.length;
      if (mayMake && !fs.lstatSync(next, { throwIfNoEntry: false })) fs.mkdirSync(next);
      const opened = fs.openSync(next, PATH_ONLY);
      fs.closeSync(descriptor);
      descriptor = opened;
      reached += `/${name}`;
    }
    return work(`/proc/self/fd/${descriptor}`);
  } finally {
    fs.closeSync(descriptor);
  }
}

export function checkPlanSize(bytes: number): void {
  if (bytes > MAX_PLAN_BYTES) throw new Failure(`the plan is over ${MAX_PLAN_BYTES / 1024} KB. Shorten it.`);
}

export function decodePlan(bytes: Buffer): string {
  checkPlanSize(bytes.length);
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Failure('the plan is not UTF-8 text. Save it as UTF-8.');
  }
  if (text.includes('\0')) throw new Failure('the plan has NUL bytes in it. Remove them, and save it as UTF-8.');
  return text;
}

/** The text of a plan file; undefined when it is gone. */
export function readPlanFile(path: string): string | undefined {
  const read = (folder: string) => readFileStart(fsPath(`${folder}/${basename(path)}`), MAX_PLAN_BYTES + 1, O_NOFOLLOW);
  let bytes: Buffer;
  try {
    bytes = inFolder(dirname(path), read);
  } catch (error) {
    const code = codeOf(error);
    if (code === 'ENOENT') return undefined;
    if (code === 'EACCES') throw new Failure('the plan may not be read. Check its permissions.');
    throw new Failure('the plan is not a regular file. Write it as one, with no link on its path.');
  }
  return decodePlan(bytes);
}

/** Replaces the entry itself, so that no link, soft or hard, carries the text elsewhere. Makes folders below `root`. */
export function writePlanFile(path: string, text: string, root?: string): void {
  const replace = (folder: string): void => {
    const partial = `${folder}/.${crypto.randomUUID()}.partial`;
    fs.writeFileSync(partial, text, { flag: 'wx' });
    try {
      fs.renameSync(partial, fsPath(`${folder}/${basename(path)}`));
    } finally {
      fs.rmSync(partial, { force: true });
    }
  };
  inFolder(dirname(path), replace, root);
}

/** Has git ignore the plans folder, with no change to any file of the user's. */
export function ignorePlansFolder(root: string): void {
  try {
    inFolder(plansFolder(root), (folder) => fs.writeFileSync(`${folder}/.gitignore`, '*\n', { flag: 'wx' }));
  } catch {
    // It is there already, or the folder is not one to write in.
  }
}
