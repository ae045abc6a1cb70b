import { expect, test } from 'vitest';
import { Inspection } from '../../src/broker/holdings.ts';

test('a socket whose queue can not be read counts as held', () => {
  const inspection = new Inspection({ sockets: { destinations: new Map() } }, new Set());
  expect(inspection.socket({}, `${process.pid}/fd/1`, 1n)).toBeUndefined();
  expect(inspection.socket({}, `${process.pid}/fd/999999`, 1n)).toMatch(/not allowed to inspect/);
});
