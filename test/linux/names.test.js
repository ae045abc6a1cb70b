import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeName, encodeName } from '../../src/linux/names.ts';
import { parseInternetAddress } from '../../src/linux/sockets.ts';
import { plainLine } from '../../src/text/plain.ts';

const piece = fc.oneof(
  fc.uint8Array({ maxLength: 4 }),
  fc.string({ unit: 'binary', maxLength: 3 }),
  fc.constant('\ufffd'),
);
const anyName = fc.array(piece).map((pieces) => Buffer.concat(pieces.map((part) => Buffer.from(part))));

test('any bytes come back exactly, and print as one harmless line', () => {
  const property = fc.property(anyName, (bytes) => {
    expect(encodeName(decodeName(bytes))).toEqual(bytes);
    expect(plainLine(decodeName(bytes))).not.toMatch(/\p{Control}|\p{Surrogate}/u);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.each([
  ['02001f907f000001', 16, { address: '127.0.0.1', port: 8080 }],
  ['0a00005000000000' + '00000000000000000000000000000001', 28, { address: '::1', port: 80 }],
  ['0a00005000000000' + '00000000000000000000ffff7f000001', 28, { address: '127.0.0.1', port: 80 }],
  ['02001f907f000001', 8, undefined],
])('the socket address %s of length %i', (hex, length, expected) => {
  expect(parseInternetAddress(Buffer.from(hex.padEnd(64, '0'), 'hex'), length)).toEqual(expected);
});
