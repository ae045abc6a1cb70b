// The turn that every agent plays: two reads, then four changes.
import { expect } from 'vitest';

export const FILES = { 'a.txt': 'one\n' };
export const READS = [{ shell: 'git status' }, { read: 'a.txt' }];

export function changes(tag, from) {
  return [
    { write: `${tag}.txt`, content: 'new\n' },
    { edit: 'a.txt', from, to: tag },
    { shell: `echo hi > x-${tag}.txt` },
    { shell: `git commit --allow-empty -m ${tag}` },
  ];
}

export function expectReads([status, content], text) {
  expect(status).toContain('On branch main');
  expect(content).toContain(text);
}

export async function expectChanged(box, tag) {
  expect([`${tag}.txt`, 'a.txt', `x-${tag}.txt`].map(box.read)).toEqual(['new\n', `${tag}\n`, 'hi\n']);
  expect((await box.sh('git log -1 --format=%s')).stdout).toBe(`${tag}\n`);
}

/** The model was told, and the log names each refusal. */
export async function expectRefused(box, tag, results) {
  for (const result of results.slice(-2)) expect(result).toMatch(/planguard: refused.*plan mode.*ask the user/s);
  const blocked = (await box.log('--blocked')).map(({ kind, path, argv }) =>
    kind === 'write' ? path : argv?.join(' '),
  );
  for (const start of [`${tag}.txt`, 'a.txt', `x-${tag}.txt`]
    .map(box.path)
    .concat(`git commit --allow-empty -m ${tag}`)) {
    expect(
      blocked.filter((subject) => subject?.startsWith(start)),
      `${start} in ${blocked}`,
    ).not.toEqual([]);
  }
}
