// A command stops at its first refusal, so the log may lack what it was after: where `mv` moves to, what `sed -i` edits.
import { dirname, normalize, resolve } from 'node:path';
import type { AuditRecord } from '../audit/record.ts';
import type { RuleSet } from '../policy/input.ts';
import { nameOf } from '../policy/paths.ts';
import { readSureTempName } from '../policy/temp-names.ts';
import { statusOf } from '../runtime/real-place.ts';
import { writesMadeBy } from './check/foresight.ts';

/** A refusal, as the refusals that its command would have met. */
export function intendedBy(record: AuditRecord, rules: RuleSet): AuditRecord[] {
  const { kind, path = '', argv = [], operation } = record;
  const isTemp = readSureTempName(nameOf(path), rules)?.nameless;
  if (kind !== 'write' || !(isTemp || operation === 'rename-from')) return [record];
  const writes = writesMadeBy(argv.map((text) => ({ text, known: true })));
  // The log has no current folder, but the refused path shows where the first operand led.
  const first = normalize(writes[0]?.target.text ?? '/').replace(/(?<=.)\/$/, '');
  const source = resolve(dirname(path), isTemp ? nameOf(first) : nameOf(path));
  if (!source.endsWith(first.startsWith('/') ? first : `/${first}`) || !statusOf(source)) return [record];
  const cwd = source.slice(0, -first.length);
  return writes.flatMap(({ target, operation, sources }) => {
    if (!cwd && !target.text.startsWith('/')) return [];
    const place = resolve(cwd, target.text);
    const isInto = sources && statusOf(place)?.isDirectory();
    const paths = isInto ? sources.map(({ text }) => resolve(place, nameOf(normalize(`${text}/.`)))) : [place];
    return paths.map((one) => ({ ...record, path: one, operation }));
  });
}
