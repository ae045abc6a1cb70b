// The hotkey and the idle run, on a real terminal.
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import pty from 'node-pty';

export const title = 'A live run with 100 processes';

function usage(pid) {
  const threads = readdirSync(`/proc/${pid}/task`).map((tid) =>
    readFileSync(`/proc/${pid}/task/${tid}/schedstat`, 'latin1'),
  );
  const [, kilobytes] = /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'latin1'));
  return { cpu: threads.reduce((sum, line) => sum + Number.parseInt(line, 10) / 1e6, 0), megabytes: kilobytes / 1024 };
}

export async function run({ planguard, workspace, env, time, median, ms }) {
  const term = pty.spawn(planguard, ['--mode', 'agent', '--', 'bash', '--norc'], {
    cwd: workspace,
    env,
    cols: 100,
    rows: 30,
  });
  const send = (keys, awaited) =>
    new Promise((resolve) => {
      let output = '';
      const listener = term.onData((text) => {
        output += text;
        if (!output.includes(awaited)) return;
        listener.dispose();
        resolve();
      });
      term.write(keys);
    });
  const shell = (line) => send(`${line}; echo finished-$((1 + 1))\r`, 'finished-2');
  /** From the key to the status line that shows plan mode, which is drawn only once the mode is in force. */
  const flips = async (work) => {
    const times = [];
    for (let round = 0; round < 11; round++) {
      await shell(work);
      await sleep(300);
      times.push(await time(() => send('\x1c', ' PLAN ')));
      await send('\x1c', ' AGENT ');
    }
    return ms(median(times));
  };
  try {
    await send('', 'bash-');
    await shell('for n in $(seq 100); do sleep 1000 & done 2> /dev/null');
    const few = await flips('for n in $(seq 20); do echo x > file$n; done');
    const light = usage(term.pid);
    const many = await flips('for n in $(seq 2000); do echo x > file$n; done');
    // After a burst, V8 gives memory back in one collection, which can come over a minute later.
    await sleep(100_000);
    const before = usage(term.pid);
    await sleep(10_000);
    const after = usage(term.pid);
    return [
      { name: 'memory after 220 writes', value: `${light.megabytes.toFixed(0)} MB`, target: 'under 100 MB' },
      { name: 'hotkey to plan mode, after 20 writes', value: few, target: 'under 20 ms' },
      {
        name: 'the same after 2,000 writes, which stops and inspects each process',
        value: many,
        target: 'under 20 ms',
      },
      {
        name: 'idle for 10 s, after all that',
        value: `${ms(after.cpu - before.cpu)} of CPU, ${after.megabytes.toFixed(0)} MB`,
        target: 'no CPU, under 100 MB',
      },
    ];
  } finally {
    term.kill();
  }
}
