import { test } from 'vitest';
import { rewindCases } from './git-scenarios.js';

test('commits and checkouts that stay keep an index and files that fit them', () =>
  rewindCases([
    'committed-then-switched',
    'committed-then-merging',
    'submodule-committed-then-switched',
    'cloned-and-used',
    'worktree-added-and-used',
    'moved-by-the-user-meanwhile',
    'merged-by-the-user',
  ]));
