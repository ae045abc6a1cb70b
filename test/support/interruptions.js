// A child that ends makes no call fail with EINTR, as it would not without the guard.
import { expect, test } from 'vitest';
import { createSandbox, hasProgram } from './sandbox.js';

/** Each has a SIGCHLD handler that does not restart calls, keeps children ending, and prints how many calls failed. */
const programs = (calls, every) => ({
  dash: `i=0 bad=0; while [ $i -lt ${calls / 2} ]; do
    if [ $((i % ${every})) = 0 ]; then : & fi
    { true >> log && true < log; } 2>/dev/null || bad=$((bad + 1)); i=$((i + 1)); done; echo $bad`,
  perl: `$SIG{CHLD} = sub {}; my $bad = 0;
    for (1 .. ${calls / 2}) { $_ % ${every} or fork or exit; mkdir "d" and rmdir "d" or $bad++, rmdir "d" } print "$bad\\n"`,
  python3: `import os, signal
signal.signal(signal.SIGCHLD, lambda *_: None); bad = 0
for i in range(${calls / 2}):
    if i % ${every * 2} == 0 and os.fork() == 0: os._exit(0)
    try: os.mkdir(str(i)); os.rmdir(str(i))
    except InterruptedError: bad += 1
print(bad)`,
});

/** A child starts once in `every` pairs of calls, which are made in `folder`. */
export function testInterruptions(calls, every, folder = '.') {
  test.for(Object.entries(programs(calls, every)))('%s', async ([name, text], { skip }) => {
    if (!hasProgram(name)) skip();
    const box = createSandbox({ files: { '../program': text } });
    expect((await box.guarded(`cd ${folder} && ${name} ${box.path('../program')}`, { mode: 'agent' })).stdout).toBe(
      '0\n',
    );
  });
}
