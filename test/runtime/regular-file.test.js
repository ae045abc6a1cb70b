import { constants } from 'node:fs';
import { expect, test } from 'vitest';
import { readFileStart, readWholeFile } from '../../src/runtime/regular-file.ts';
import { createSandbox } from '../support/sandbox.js';

const failsWith = (code) => expect.objectContaining({ code });

test('reads a file up to its limit, or its start', () => {
  const box = createSandbox({ files: { five: '12345', empty: '' } });
  const path = box.path('five');
  const read = [
    readWholeFile(path, 5),
    readFileStart(path, 2),
    readFileStart(path, 9),
    readWholeFile(box.path('empty'), 5),
  ];
  expect(read.map(String)).toEqual(['12345', '12', '12345', '']);
  expect(() => readWholeFile(path, 4)).toThrow(failsWith('EFBIG'));
});

test.each([readWholeFile, readFileStart])('%o refuses a FIFO, a folder, and on request a link', async (read) => {
  const box = createSandbox({ files: { 'folder/file': 'x' } });
  await box.sh('mkfifo fifo && ln -s folder/file link');
  for (const name of ['fifo', 'folder']) expect(() => read(box.path(name), 9)).toThrow(failsWith('EFTYPE'));
  expect(String(read(box.path('link'), 9))).toBe('x');
  expect(() => read(box.path('link'), 9, constants.O_NOFOLLOW)).toThrow(failsWith('ELOOP'));
});
