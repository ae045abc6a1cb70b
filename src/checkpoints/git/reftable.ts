// Refs as a stack of tables, in which a later table overrides an earlier one.

import { unlessDamaged } from './bytes.ts';
import type { Files } from './files.ts';
import { isRefName, isRefValue, tablesIn } from './ref-names.ts';
import type { LogEntry, Refs } from './refs.ts';
import { decodeTable, encodeTable, type Table } from './reftable-format.ts';

const LIST = 'reftable/tables.list';

export function readReftable(files: Files): Refs {
  const listed = files.read(LIST);
  const tables = tablesIn(listed).flatMap((name) => {
    const table = unlessDamaged(() => decodeTable(files.read(`reftable/${name}`) as Buffer));
    return table ? [{ ...table, name }] : [];
  });
  const values = new Map<string, string>();
  const logs = new Map<string, Map<number, LogEntry>>();
  for (const table of tables) {
    for (const { name, value } of table.refs) {
      if (value !== undefined && isRefName(name) && isRefValue(value)) values.set(name, value);
      else values.delete(name);
    }
    for (const { name, update, entry } of table.logs) {
      const log = logs.get(name) ?? new Map();
      logs.set(name, log);
      if (entry) log.set(update, entry);
      else log.delete(update);
    }
  }

  return {
    values,
    // An entry with no ids only says that the log exists.
    logOf: (name) =>
      [...(logs.get(name) ?? [])]
        .sort(([a], [b]) => a - b)
        .flatMap(([, entry]) => (/[^0]/.test(entry.from + entry.to) ? entry : [])),
    touchedLogs: ({ refs }) => [...refs.past.values.keys()],
    filesFor(edits) {
      const result = new Map<string, Buffer | undefined>();
      const names = tables.map(({ name }) => name);
      if (edits.size > 0) {
        const first = (tables.at(-1)?.last ?? 0) + 1;
        const anId = [...edits.values()].find(({ value }) => !value?.startsWith('ref: '))?.value;
        const idBytes = tables[0]?.idBytes ?? (anId?.length ?? 40) / 2;
        const table: Table = { idBytes, first, last: first, refs: [], logs: [] };
        for (const [name, { value, log }] of edits) {
          table.refs.push({ name, update: first, value });
          if (value !== undefined && !log) continue;
          for (const update of logs.get(name)?.keys() ?? []) table.logs.push({ name, update });
          for (const [place, entry] of (log ?? []).entries()) table.logs.push({ name, update: first + place, entry });
          table.last = Math.max(table.last, first + (log?.length ?? 0) - 1);
        }
        const range = [first, table.last].map((update) => `0x${update.toString(16).padStart(12, '0')}`);
        names.push(`${range.join('-')}-${crypto.randomUUID().slice(0, 8)}.ref`);
        result.set(`reftable/${names.at(-1)}`, encodeTable(table));
      }
      const list = names.map((name) => `${name}\n`).join('');
      return list === (listed?.toString() ?? '') ? result : result.set(LIST, Buffer.from(list));
    },
  };
}
