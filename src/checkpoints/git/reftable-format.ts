// One table of git's reftable format, as Documentation/technical/reftable in git's source defines it.
import { decodeName, encodeName } from '../../linux/names.ts';
import { readVarint } from './bytes.ts';
import type { LogEntry } from './refs.ts';

const MAX_BLOCK_BYTES = 2 ** 24 - 1;
const [REF_BLOCK, LOG_BLOCK] = [0x72, 0x67];
const [REMOVED, ID, PEELED_ID, SYMBOLIC] = [0, 1, 2, 3];
const FOOTER_BYTES = 44;

/** Loaded on first use, as every start loads this file. */
const zlib = () => process.getBuiltinModule('node:zlib');

/** Transactions are numbered by `update`. With no value or entry, a record removes what earlier tables hold. */
export interface Table {
  idBytes: number;
  first: number;
  last: number;
  refs: { name: string; update: number; value?: string }[];
  logs: { name: string; update: number; entry?: LogEntry }[];
}

class Reader {
  private readonly bytes: Buffer;
  at: number;

  constructor(bytes: Buffer, at: number) {
    this.bytes = bytes;
    this.at = at;
  }

  number(): number {
    const [value, end] = readVarint(this.bytes, this.at);
    this.at = end;
    return value;
  }

  /** With no length, the length comes first. */
  take(length = this.number()): Buffer {
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  /** Stops at the start of each record's value. A key shares its beginning with the one before. */
  *records(end: number): Generator<[key: Buffer, type: number]> {
    const restarts = end - 2 - 3 * this.bytes.readUInt16BE(end - 2);
    for (let key = Buffer.alloc(0); this.at < restarts; ) {
      const [shared, rest] = [this.number(), this.number()];
      key = Buffer.concat([key.subarray(0, shared), this.take(rest >> 3)]);
      yield [key, rest & 7];
    }
  }
}

function readLogEntry(reader: Reader, idBytes: number): LogEntry {
  const [from, to] = [reader.take(idBytes).toString('hex'), reader.take(idBytes).toString('hex')];
  const who = `${reader.take().toString('latin1')} <${reader.take().toString('latin1')}> ${reader.number()}`;
  const zone = reader.take(2).readInt16BE();
  const message = reader.take().toString('latin1').trimEnd();
  return { from, to, text: `${who} ${zone < 0 ? '-' : '+'}${`${Math.abs(zone)}`.padStart(4, '0')}\t${message}` };
}

/** Throws if the table is damaged. */
export function decodeTable(bytes: Buffer, { withLogs = true } = {}): Table {
  const header = bytes.readUInt8(4) === 1 ? 24 : 28;
  const footer = bytes.length - header - FOOTER_BYTES;
  if (zlib().crc32(bytes.subarray(footer, -4)) !== bytes.readUInt32BE(bytes.length - 4))
    throw new Error('not a reftable');
  const numberAt = (at: number) => Number(bytes.readBigUInt64BE(at));
  const idBytes = header === 28 && bytes.toString('latin1', 24, 28) === 's256' ? 32 : 20;
  const table: Table = { idBytes, first: numberAt(8), last: numberAt(16), refs: [], logs: [] };
  // The first block begins with the file's header.
  const typeAt = (start: number) => start || header;
  let start = 0;
  while (start < footer && bytes[typeAt(start)] === REF_BLOCK) {
    const end = start + Math.max(1, bytes.readUIntBE(typeAt(start) + 1, 3));
    const reader = new Reader(bytes, typeAt(start) + 4);
    for (const [key, type] of reader.records(end)) {
      const update = table.first + reader.number();
      let value: string | undefined;
      if (type === SYMBOLIC) value = `ref: ${decodeName(reader.take())}`;
      else if (type !== REMOVED) value = reader.take(idBytes).toString('hex');
      if (type === PEELED_ID) reader.take(idBytes);
      table.refs.push({ name: decodeName(key), update, value });
    }
    for (start = end; bytes[start] === 0; ) start++;
  }
  start = numberAt(footer + header + 24);
  while (withLogs && start < footer && bytes[typeAt(start)] === LOG_BLOCK) {
    const options = { info: true, maxOutputLength: MAX_BLOCK_BYTES };
    const { buffer, engine } = zlib().inflateSync(bytes.subarray(typeAt(start) + 4), options) as unknown as {
      buffer: Buffer;
      engine: { bytesWritten: number };
    };
    const reader = new Reader(buffer, 0);
    for (const [key, type] of reader.records(buffer.length)) {
      const update = Number(BigInt.asUintN(64, ~key.readBigUInt64BE(key.length - 8)));
      const entry = type === REMOVED ? undefined : readLogEntry(reader, idBytes);
      table.logs.push({ name: decodeName(key.subarray(0, -9)), update, entry });
    }
    start = typeAt(start) + 4 + engine.bytesWritten;
  }
  return table;
}

function varint(value: number): Buffer {
  const bytes = [value % 128];
  for (let rest = Math.floor(value / 128); rest > 0; rest = Math.floor(rest / 128))
    bytes.unshift(0x80 | (--rest % 128));
  return Buffer.from(bytes);
}

function fixed(value: number | bigint, length: number): Buffer {
  const hex = BigInt.asUintN(length * 8, BigInt(value)).toString(16);
  return Buffer.from(hex.padStart(length * 2, '0'), 'hex');
}

function sized(bytes: Buffer): Buffer {
  return Buffer.concat([varint(bytes.length), bytes]);
}

function encodeLogEntry({ from, to, text }: LogEntry): Buffer[] {
  const [, name, email, time, zone, message] = /^(.*?) <(.*?)> (\d+) ([+-]\d+)\t?(.*)$/s.exec(text) ?? [];
  const field = (one = '') => sized(Buffer.from(one, 'latin1'));
  const when = [varint(Number(time ?? 0)), fixed(Number(zone ?? 0), 2)];
  return [Buffer.from(from + to, 'hex'), field(name), field(email), ...when, field(`${message}\n`)];
}

/** One block, with every key in full and a single restart point. */
function encodeBlock(type: number, before: number, records: [key: Buffer, type: number, value: Buffer[]][]): Buffer {
  if (records.length === 0) return Buffer.alloc(0);
  const body = Buffer.concat([
    ...records
      .sort(([a], [b]) => a.compare(b))
      .flatMap(([key, kind, value]) => [varint(0), varint(key.length * 8 + kind), key, ...value]),
    fixed(before + 4, 3),
    fixed(1, 2),
  ]);
  if (body.length > MAX_BLOCK_BYTES / 2) throw new Error('too many refs for one table');
  const start = [Buffer.of(type), fixed(before + 4 + body.length, 3)];
  return Buffer.concat([...start, type === LOG_BLOCK ? zlib().deflateSync(body) : body]);
}

export function encodeTable({ idBytes, first, last, refs, logs }: Table): Buffer {
  const [version, hash] = idBytes === 20 ? [1, ''] : [2, 's256'];
  const headerBytes = 24 + hash.length;
  const refBlock = encodeBlock(
    REF_BLOCK,
    headerBytes,
    refs.map(({ name, update, value }) => {
      const [key, since] = [encodeName(name), varint(update - first)];
      if (value === undefined) return [key, REMOVED, [since]];
      if (value.startsWith('ref: ')) return [key, SYMBOLIC, [since, sized(encodeName(value.slice(5)))]];
      return [key, ID, [since, Buffer.from(value, 'hex')]];
    }),
  );
  const logBlock = encodeBlock(
    LOG_BLOCK,
    0,
    logs.map(({ name, update, entry }) => [
      Buffer.concat([encodeName(`${name}\0`), fixed(~BigInt(update), 8)]),
      entry ? ID : REMOVED,
      entry ? encodeLogEntry(entry) : [],
    ]),
  );
  const blockBytes = Math.min(MAX_BLOCK_BYTES, 4096 + Math.max(refBlock.length, logBlock.length));
  const header = Buffer.concat([
    Buffer.from('REFT'),
    Buffer.of(version),
    fixed(blockBytes, 3),
    fixed(first, 8),
    fixed(last, 8),
    Buffer.from(hash),
  ]);
  const logsAt = logs.length > 0 ? headerBytes + refBlock.length : 0;
  const footer = Buffer.concat([header, Buffer.alloc(24), fixed(logsAt, 8), Buffer.alloc(8)]);
  return Buffer.concat([header, refBlock, logBlock, footer, fixed(zlib().crc32(footer), 4)]);
}
