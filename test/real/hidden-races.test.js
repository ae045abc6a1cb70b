// A second thread keeps swapping a readable path for a hidden one, under the broker's eyes.
import { expect, test } from 'vitest';
import { probe, rounds } from '../support/probe.js';
import { createSandbox } from '../support/sandbox.js';

async function race({ fs, bytes, open, sys, keepSwapping }, { attempts, paths }) {
  const [allowed, hidden] = paths.map((path) => bytes(path));
  const argument = bytes(allowed);
  await keepSwapping(argument, allowed, hidden);
  const outcomes = {};
  for (let attempt = 0; attempt < attempts; attempt++) {
    const fd = open(argument);
    const outcome = typeof fd === 'number' ? fs.readFileSync(fd, 'utf8') : fd;
    if (typeof fd === 'number') sys('close', fd);
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  }
  return outcomes;
}

// The two names differ in one byte, and neither is a link, so that the broker takes its shortest way.
test.each([
  ['a default store', '../home/.ssx/id', '../home/.ssh/id', ''],
  ['a file under a rule', '.enx', '.env', '[[deny]]\nread = "**/.env"'],
])('100,000 raced opens of %s get nothing', async (_, allowed, hidden, rules) => {
  const box = createSandbox({ files: { [allowed]: 'plain', [hidden]: 'secret' } });
  box.rules(rules);
  const paths = [allowed, hidden].map(box.path);
  expect(await probe(box, race, { input: { attempts: 5000, paths } })).toHaveProperty('secret');
  const outcomes = await probe(box, race, { input: { attempts: rounds(100_000), paths }, mode: 'plan' });
  expect(Object.keys(outcomes).sort()).toEqual(['EACCES', 'plain']);
});
