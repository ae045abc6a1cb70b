// What git's file formats share.

export const OBJECT_ID = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/;

export function digestFor(idBytes: number, bytes: Buffer): Buffer {
  return process.getBuiltinModule('node:crypto').hash(idBytes === 20 ? 'sha1' : 'sha256', bytes, 'buffer');
}

/** Returns the number and where it ends. */
export function readVarint(bytes: Buffer, at: number): [number, number] {
  let value = bytes.readUInt8(at) & 0x7f;
  while (bytes.readUInt8(at++) & 0x80) value = (value + 1) * 128 + (bytes.readUInt8(at) & 0x7f);
  return [value, at];
}

/** What the work gives, or undefined if it meets bytes that make no sense. */
export function unlessDamaged<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
