import { dirname, join } from 'node:path';
import { test } from 'vitest';
import { CASES, rewindCases } from '../../checkpoints/git-scenarios.js';
import { toolsFolder } from '../../support/sandbox.js';

const PATH = `${join(toolsFolder, 'git/bin')}:${dirname(process.execPath)}:/usr/bin:/bin`;

test.each([
  ["the system's git", {}],
  ['a current git, with SHA-256 and a compressed index', { PATH, GIT_DEFAULT_HASH: 'sha256', GIT_INDEX_VERSION: '4' }],
  ['a current git, with reftables', { PATH, GIT_DEFAULT_REF_FORMAT: 'reftable' }],
])('every case is rewound under %s', { retry: 0 }, (_, env) => rewindCases(Object.keys(CASES), env));
