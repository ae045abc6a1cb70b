import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkSteps, commandVerdicts } from '../../support/agreement.js';
import { createSandbox, installed } from '../../support/sandbox.js';

const cases = join(installed, 'test/fixtures/cases');
const linesOf = (name) => readFileSync(join(cases, name), 'utf8').trim().split('\n');

async function sampleRepository() {
  const box = createSandbox();
  expect((await box.sh(`cd .. && rmdir work && bash ${cases}/make-repo.sh work`)).status).toBe(0);
  return box;
}

test.each([
  ['readonly.txt', 'plan'],
  ['mutating.txt', 'plan'],
  ['mutating.txt', 'agent'],
])('check and the broker agree on every command that %s starts in %s mode', async (name, mode) => {
  const box = await sampleRepository();
  await box.guarded(`while IFS= read -r line; do bash -c "$line" </dev/null; done < ${cases}/${name}`, { mode });
  const { live, checked } = await commandVerdicts(box, mode, await box.log('--all'));
  expect(Object.keys(live).length).toBeGreaterThan(linesOf(name).length);
  expect(checked).toEqual(live);
});

test('check allows each read-only line as a whole', async () => {
  const steps = await checkSteps(
    await sampleRepository(),
    'plan',
    linesOf('readonly.txt')
      .map((line) => `( ${line} )`)
      .join('\n'),
  );
  expect(steps.length).toBeGreaterThan(linesOf('readonly.txt').length);
  expect(steps.filter(({ decision }) => decision !== 'allow')).toEqual([]);
});
