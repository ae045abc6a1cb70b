import { expect, test } from 'vitest';
import { setUpAgent } from '../support/harness.js';

test.each(['claude', 'codex', 'gemini', 'opencode'])(
  "%s's own wrapping does not bury what the model ran",
  async (name) => {
    const agent = await setUpAgent(name);
    const line = `(PASSWORD='two words' touch "made.txt"; true)`;
    await agent.headless([{ shell: line }], { mode: 'agent' });

    const [{ chain }] = await agent.box.log('--why', 'made.txt');
    expect(chain[0]).toMatch(new RegExp(`^${name} `));
    expect(chain.at(-1)).toBe('touch made.txt');
    expect(chain.at(-2)).toMatch(/^\S*bash (…|-c) '?\(PASSWORD=.*\*\*\*.* touch "made\.txt"; true\)'?$/);
    expect(chain.filter((command) => command.includes('PASSWORD'))).toHaveLength(1);
    expect(JSON.stringify(await agent.box.log('--all'))).not.toMatch(/two words|\*\*\* words/);
  },
);
