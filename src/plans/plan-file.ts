// A plan file is the agent's to write, so nothing here follows a link, waits on a FIFO or trusts a size.

import * as fs from 'node:fs';
import { basename, dirname } from 'node:path';
import { close, openFolderWithoutLinks, pathThrough } from '../linux/files.ts';
import { fsPath } from '../linux/names.ts';
import { ERRNO, must } from '../linux/system.ts';
import { isBelow } from '../policy/paths.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { readFileStart } from '../runtime/regular-file.ts';
import { replaceFile } from '../runtime/replace-file.ts';

export const MAX_PLAN_BYTES: number = 256 * 1024;
const { O_NOFOLLOW } = fs.constants;

export function plansFolder(root: string): string {
  return `${root}/.planguard/plans`;
}

/** `work` gets a path that stays on the folder, whatever is renamed meanwhile. Makes those missing below `makeBelow`. */
function inFolder<Result>(folder: string, work: (pinned: string) => Result, makeBelow?: string): Result {
  let descriptor = openFolderWithoutLinks(folder);
  if (descriptor === -ERRNO.ENOENT && makeBelow !== undefined && isBelow(folder, makeBelow)) {
    inFolder(dirname(folder), (parent) => fs.mkdirSync(fsPath(`${parent}/${basename(folder)}`)), makeBelow);
    descriptor = openFolderWithoutLinks(folder);
  }
  must(descriptor, `opening ${folder}`);
  try {
    return work(pathThrough(descriptor));
  } finally {
    close(descriptor);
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

/** No link, soft or hard, carries the text elsewhere. Makes folders below `root`. */
export function writePlanFile(path: string, text: string, root?: string): void {
  inFolder(dirname(path), (folder) => replaceFile(`${folder}/${basename(path)}`, text), root);
}

/** Has git ignore the plans folder, with no change to any file of the user's. */
export function ignorePlansFolder(root: string): void {
  try {
    inFolder(plansFolder(root), (folder) => fs.writeFileSync(`${folder}/.gitignore`, '*\n', { flag: 'wx' }));
  } catch {
    // It is there already, or the folder is not one to write in.
  }
}
