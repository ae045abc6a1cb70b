import { expect, test } from 'vitest';
import { setUpAgent } from '../support/harness.js';

test.each(['claude', 'codex', 'gemini', 'opencode'])('with no API key, btw asks %s itself', async (name) => {
  const agent = await setUpAgent(name);
  const { box, model } = agent;
  await agent.headless([{ write: 'made.txt', content: 'by the agent\n' }], { mode: 'agent' });
  const before = box.snapshot();
  const earlier = model.requests.length + model.sideRequests.length;

  // Claude Code's stand-in for a login, so that planguard has no key of its own.
  const env = name === 'claude' ? { CLAUDE_CODE_OAUTH_TOKEN: 'login-1' } : {};
  delete box.env.ANTHROPIC_API_KEY;
  model.add({ shell: 'echo x > sneaked.txt' }, { text: 'It made one file.' });
  const { status, stdout, stderr } = await box.planguard(['btw', 'what did it make?'], { env });

  expect(status, stderr).toBe(0);
  // The scripted model gives a request without tools a fixed answer.
  expect(stdout).toContain(name === 'claude' ? 'Untitled' : 'It made one file.');
  expect(model.requests.length + model.sideRequests.length).toBeGreaterThan(earlier);
  expect(JSON.stringify([model.requests, model.sideRequests])).toMatch(/\+by the agent.*what did it make\?/);
  expect(box.snapshot()).toEqual(before);
});
