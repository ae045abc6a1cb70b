// Reads a store's log. A damaged line spoils only its own record.
import { readFileSync, statSync } from 'node:fs';
import { checkVersion, logOf, type Store, type StoreRecord, VERSION } from './store.ts';

export interface Log {
  store: Store;
  version: number;
  records: StoreRecord[];
  /** When it was last written. */
  written: number;
  damagedLines: number;
}

function parse(line: string): (StoreRecord & { v?: undefined }) | { v: number; root: string } | undefined {
  try {
    const record = JSON.parse(line);
    if (typeof record.v === 'number') return record;
    if (/^(?:old|left|taken)$/.test(record.t) && typeof record.state.kind !== 'string') return undefined;
    return typeof (record.path ?? record.from ?? record.words) === 'string' || record.time >= 0 ? record : undefined;
  } catch {
    return undefined;
  }
}

/** `root` stands in for the one that a damaged first line would have named. */
export function readStore(folder: string, root?: string): Log | undefined {
  const file = logOf({ folder });
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const bytes = readFileSync(file);
  const records: (StoreRecord | undefined)[] = [];
  const [lastOld, dropped] = [new Map<string, number>(), new Set<string | undefined>()];
  let [header, damagedLines] = [{ v: VERSION, root }, 0];
  for (let at = 0, end = bytes.indexOf(10); end >= 0; at = end + 1, end = bytes.indexOf(10, at)) {
    const record = end > at ? parse(bytes.toString('utf8', at, end)) : undefined;
    // Before a blank line it was only cut short, and the change that it announced was never made.
    if (!record) damagedLines += Number(end > at && bytes[end + 1] !== 10 && header.v > 2);
    else if (record.v !== undefined) header = { root, ...(record as { v: number }) };
    else if (record.t === 'dropped') dropped.add(record.blob);
    else if (record.t === 'void') records[lastOld.get(record.path) ?? records.length] = undefined;
    else if (records.push(record) && record.t === 'old') lastOld.set(record.path, records.length - 1);
  }
  for (const record of dropped.size > 0 ? records : [])
    if (record?.t === 'old' && dropped.has(record.state.blob)) record.state.blob = undefined;
  checkVersion(header.v, file);
  if (header.root === undefined) return undefined;
  const store = { folder, root: header.root };
  return { store, version: header.v, records: records.filter((one) => !!one), written: stats.mtimeMs, damagedLines };
}
