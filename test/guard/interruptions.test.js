// A child that ends makes no call fail with EINTR, as it would not without the guard.
import { expect, test } from 'vitest';
import { rounds } from '../support/probe.js';
import { createSandbox, hasProgram } from '../support/sandbox.js';

const CALLS = rounds(4000);

/** Each has a SIGCHLD handler that does not restart calls, keeps children ending, and prints how many calls failed. */
const PROGRAMS = {
  dash: `i=0 bad=0; while [ $i -lt ${CALLS / 2} ]; do
    [ $((i % 5)) = 0 ] && : &
    { true >> log && true < log; } 2>/dev/null || bad=$((bad + 1)); i=$((i + 1)); done; echo $bad`,
  perl: `$SIG{CHLD} = sub {}; my $bad = 0;
    for (1 .. ${CALLS / 2}) { $_ % 5 or fork or exit; mkdir "d" and rmdir "d" or $bad++, rmdir "d" } print "$bad\\n"`,
  python3: `import os, signal
signal.signal(signal.SIGCHLD, lambda *_: None); bad = 0
for i in range(${CALLS / 2}):
    if i % 10 == 0 and os.fork() == 0: os._exit(0)
    try: os.mkdir(str(i)); os.rmdir(str(i))
    except InterruptedError: bad += 1
print(bad)`,
};

test.for(Object.keys(PROGRAMS))('%s', async (name, { skip }) => {
  if (!hasProgram(name)) skip();
  const box = createSandbox({ files: { '../program': PROGRAMS[name] } });
  expect((await box.guarded(`${name} ../program`, { mode: 'agent' })).stdout).toBe('0\n');
});
