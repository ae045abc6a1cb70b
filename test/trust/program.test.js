import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hasPlainOptions } from '../../src/trust/program.ts';
import { runtimeOf, workOf } from '../../src/trust/runtimes.ts';

test.each([
  ['bash -lc make', { options: ['-lc'], line: 'make' }],
  ['bash -euo pipefail -c make name', { options: ['-euo', 'pipefail', '-c'], line: 'make' }],
  ['sh -e build.sh -c', { options: ['-e'], scriptAt: 2 }],
  ['sh -s build.sh', { options: ['-s', 'build.sh'] }],
  ['node -r ./a.js b.js', { options: ['-r', './a.js'], scriptAt: 3 }],
  ['node -e b.js', { options: ['-e', 'b.js'] }],
  ['python3.12 -I -m pip', { options: ['-I', '-m'], scriptAt: 3 }],
  ['bun run a.ts', { options: ['run'], scriptAt: 2 }],
])('%s', (line, work) => expect(workOf(line.split(' '))).toEqual(work));

test('an option that loads code is never passed over on the way to the script', () => {
  const loading = [
    '-r',
    '--require=x',
    '--import',
    '--import=x',
    '--experimental-loader=x',
    '--env-file=x',
    '--inspect',
  ];
  const words = fc.array(fc.constantFrom(...loading, '--no-warnings', '--max-old-space-size=1', 'x', '/agent.js'));
  const property = fc.property(words, (given) => {
    const argv = ['node', ...given, '/agent.js'];
    const work = workOf(argv);
    const loads = argv.slice(0, work.scriptAt).some((word) => loading.includes(word));
    expect(hasPlainOptions({ ...work, runtime: runtimeOf('node') })).toBe(!loads);
  });
  fc.assert(property, { seed: 14, numRuns: 500 });
});
