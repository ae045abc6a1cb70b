import { expect, test } from 'vitest';
import { users } from '../support/sandbox.js';
import { playSequences } from './model/model.js';

test.each(users)('no sequence loses anything, and a rewind is exact (root: $root)', { retry: 0 }, async ({ root }) => {
  const counts = await playSequences({ seeds: [root ? 10 : 1], size: 18, root });
  for (const kind of ['gitOperations', 'usersEdits', 'exactRewinds', 'applies'])
    expect(counts[kind], kind).toBeGreaterThan(0);
});
