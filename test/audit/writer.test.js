import { appendFileSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openReader, readRecords } from '../../src/audit/reader.ts';
import { openLog } from '../../src/audit/writer.ts';
import { createSandbox, until } from '../support/sandbox.js';

function scratchLog(folder = createSandbox().workspace) {
  const failures = [];
  const log = openLog(folder, 'r1', (message) => failures.push(message));
  const records = () => {
    log.flush();
    return [...readRecords(folder)];
  };
  return { folder, file: join(folder, 'audit.jsonl'), log, failures, records };
}

const refusal = (path, more) => ({
  kind: 'write',
  decision: 'deny',
  pid: 7,
  argv: ['python3', 'x.py'],
  path,
  operation: 'open',
  rule: 'mode:plan',
  reason: 'plan mode does not change files',
  ...more,
});
const total = (records) => records.reduce((sum, record) => sum + (record.count ?? 1), 0);
const letters = (number) => String(number).replace(/\d/g, (digit) => 'ghijklmnop'[digit]);

test('a record reaches a private file without a flush', async () => {
  const { log, file } = scratchLog();
  log.write(refusal('/w/a', { at: 0, count: 3 }), 'plan');
  await until(() => statSync(file).size > 0);
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual({
    ...refusal('/w/a', { count: 3 }),
    v: 1,
    time: '1970-01-01T00:00:00.000Z',
    run: 'r1',
    mode: 'plan',
  });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(log.blocked).toBe(3);
});

test('any text comes back exactly, as one record', () => {
  const { log, records } = scratchLog();
  const text = fc.string({ unit: fc.constantFrom(...'a/"\\\n\r\0\x1b é名😀\u2028{},', '\udc80') });
  const entries = fc.sample(
    fc.record({ kind: text, argv: fc.array(text), path: text, rule: text, reason: text, detail: fc.record({ text }) }),
    { seed: 1, numRuns: 2000 },
  );
  for (const entry of entries) log.write(entry, 'plan');
  expect(records()).toMatchObject(entries);
});

test('secrets are masked in every field', () => {
  const { log, file } = scratchLog();
  const url = 'https://bob:hunter22@example.invalid';
  log.write({ kind: 'command', pid: 1, argv: ['git', url], reason: url, detail: { a: [{ b: url }] } }, 'plan');
  log.write({ kind: 'mcp', pid: 1, argv: ['x', '--token', 'hunter22'], path: url }, 'plan');
  log.write({ kind: 'mcp', detail: { argv: ['x', '--token', 'hunter22'], input: { password: 'hunter22' } } }, 'plan');
  log.close();
  expect(readFileSync(file, 'utf8').match(/\*\*\*/g)).toHaveLength(7);
  expect(readFileSync(file, 'utf8')).not.toContain('hunter22');
});

test('padding in one word does not hide the others, and a write only recalls its command', () => {
  const { log, records } = scratchLog();
  const argv = ['rm', 'x'.repeat(1e6), '-rf', 'src'];
  log.write({ kind: 'command', pid: 1, argv }, 'agent');
  log.write({ kind: 'write', pid: 1, argv, path: '/w/src' }, 'agent');
  log.write({ kind: 'write', pid: 1, argv: ['rm', ...Array(5000).fill('file')], path: '/w/file' }, 'agent');
  const [command, write, many] = records();
  expect(command.argv.slice(2)).toEqual(['-rf', 'src']);
  expect(write.argv.slice(2)).toEqual(['-rf', 'src']);
  expect(JSON.stringify(write).length).toBeLessThan(800);
  expect(many.argv.at(-1)).toBe(`… ${5002 - many.argv.length} more`);
});

test.each([
  ['one path', () => refusal('/w/a')],
  ['numbered paths', (index) => refusal(`/w/f${index}`)],
  ['unlike names', (index) => refusal(`/w/out/${letters(index)}`)],
  ['unlike folders', (index) => refusal(`/w/${letters(index)}/a`), { argv: ['sed'] }],
  ['commands', (index) => refusal('/bin/rm', { kind: 'command', argv: ['rm', letters(index)] })],
  ['quiet probes', (index) => refusal(`/w/${letters(index)}/a`, { quiet: true, argv: [letters(index)] })],
])('a flood of %s is counted, and a later refusal still shows', (_, make, later = {}) => {
  const { log, records, file } = scratchLog();
  for (let index = 0; index < 100_000; index++) log.write(make(index), 'plan');
  log.write(refusal('/w/important.txt', later), 'plan');
  log.write(make(1), 'plan');
  const stored = records();
  expect(total(stored)).toBe(100_002);
  expect(stored.find((record) => record.path === '/w/important.txt')).not.toHaveProperty('count');
  expect(statSync(file).size).toBeLessThan(4e6);
});

test('a flood that differs in every way is bounded too, and the log recovers with time', () => {
  const { log, records, file } = scratchLog();
  for (let index = 0; index < 200_000; index++) {
    log.write(refusal(`/w/${letters(index)}/名`, { at: 0, argv: [letters(index)] }), 'plan');
  }
  log.write(refusal('/w/important.txt', { at: 5000 }), 'plan');
  const stored = records();
  expect(statSync(file).size).toBeLessThan(10e6);
  expect(total(stored)).toBe(200_001);
  expect(log.blocked).toBe(200_001);
  expect(stored.find((record) => record.path === '/w/important.txt')).not.toHaveProperty('count');
});

test('a refused `rm -r` of 2,000 files names each, and allowed writes are never folded', () => {
  const { log, records } = scratchLog();
  for (let index = 0; index < 2000; index++) log.write(refusal(`/w/src/${letters(index)}.ts`), 'plan');
  for (let index = 0; index < 30_000; index++) log.write(refusal(`/w/f${index}`, { decision: 'allow' }), 'agent');
  expect(new Set(records().map((record) => record.path)).size).toBe(32_000);
});

test('a full disk is reported once', () => {
  const { workspace } = createSandbox();
  symlinkSync('/dev/full', join(workspace, 'audit.jsonl'));
  const { log, failures } = scratchLog(workspace);
  for (const path of ['/w/a', '/w/b']) {
    log.write(refusal(path), 'plan');
    log.flush();
  }
  log.close();
  expect(failures).toEqual([expect.stringMatching(/no room for the audit log .*ENOSPC.*Free some space/)]);
});

test('a log cut off at any byte reads up to the cut, and takes more records', () => {
  const { log, file, folder } = scratchLog();
  for (const path of ['/w/a', '/w/名']) log.write(refusal(path), 'plan');
  log.close();
  const whole = readFileSync(file);
  const paths = () => [...readRecords(folder)].map((record) => record.path);
  for (let size = whole.indexOf('\n') + 1; size < whole.length - 1; size++) {
    writeFileSync(file, whole.subarray(0, size));
    expect(paths()).toEqual(['/w/a']);
    const again = scratchLog(folder).log;
    again.write(refusal('/w/c'), 'plan');
    again.close();
    expect(paths()).toEqual(['/w/a', '/w/c']);
  }
});

test('a reader goes on where it stopped, however the bytes arrive', () => {
  const { file, folder } = scratchLog();
  const lines = ['a', '名'.repeat(70_000), 'b'.repeat(65_535), 'c'];
  const bytes = Buffer.from(`${lines.join('\n\n')}\n`);
  fc.assert(
    fc.property(fc.array(fc.nat(bytes.length)), (cuts) => {
      writeFileSync(file, '');
      const [reader, seen] = [openReader(folder), []];
      for (const [index, end] of [...cuts.sort((a, b) => a - b), bytes.length].entries()) {
        appendFileSync(file, bytes.subarray(cuts[index - 1] ?? 0, end));
        seen.push(...reader.lines());
      }
      expect(seen).toEqual(lines);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('a newer format is refused', () => {
  const { file, folder } = scratchLog();
  writeFileSync(file, '{"v":2}\n');
  expect(() => [...readRecords(folder)]).toThrow(/version 2 .* Update planguard/);
});
