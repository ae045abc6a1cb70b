import { expect, test } from 'vitest';
import { PROFILED_AGENTS, setUpAgent } from '../support/harness.js';

test.each([...PROFILED_AGENTS, 'copilot', 'pi', 'qwen'])(
  '%s, free to call home, brings no question about a host',
  async (name) => {
    const { box, headless } = await setUpAgent(name);
    for (const variable of Object.keys(box.env)) if (/DISABLE_|_OFFLINE/.test(variable)) delete box.env[variable];
    const { results } = await headless([{ shell: 'echo ran' }]);
    expect(results[0]).toContain('ran');
    const refused = (await box.log('--blocked')).filter(({ kind }) => kind === 'network');
    expect(refused.map(({ path }) => path)).toEqual([]);
  },
);
