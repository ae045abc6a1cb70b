import { describe, test } from 'vitest';
import { users } from '../support/sandbox.js';
import { applyEqualsDoing, rewindRestores } from './property.js';

describe.each(users)('any file operations (root: $root)', ({ root }) => {
  const sampling = { root, seed: root ? 1 : 2, numRuns: root ? 1 : 2 };
  test('are rewound exactly', () => rewindRestores(sampling));
  test('give the same tree through a proposal', () => applyEqualsDoing(sampling));
});
