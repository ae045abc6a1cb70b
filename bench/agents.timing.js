// Times the real agents for bench/parts/agents.js. It runs under vitest only to share the tests' harness.
import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PROFILED_AGENTS, setUpAgent } from '../test/real/support/harness.js';
import { median } from './tools.js';

const ROUNDS = 7;

test.each(PROFILED_AGENTS)('%s', async (name) => {
  const agent = await setUpAgent(name, { files: { 'README.md': 'first line\n' } });
  const times = { unguarded: [], planguard: [] };
  for (let round = 0; round <= ROUNDS; round++) {
    for (const contender of Object.keys(times)) {
      const file = `${contender}-${round}.txt`;
      const steps = [
        { shell: 'git status' },
        { read: 'README.md' },
        { shell: 'grep -rn line . --include=*.md' },
        { write: file, content: 'old\n' },
        { read: file },
        { edit: file, from: 'old', to: 'new' },
        { shell: 'git add -A && git commit -qm more' },
        { text: 'Done.' },
      ];
      const start = performance.now();
      const { status } = await agent.headless(steps, { guarded: contender === 'planguard', mode: 'agent' });
      if (round > 0) times[contender].push(performance.now() - start);
      expect([status, agent.box.read(file)]).toEqual([0, 'new\n']);
    }
  }
  const medians = { unguarded: median(times.unguarded), planguard: median(times.planguard) };
  appendFileSync(process.env.PLANGUARD_TIMES, `${JSON.stringify([name, medians])}\n`);
});
