// Each agent gives its commands variables and a shell of its own, and none of that may cost them their grants.
import { expect, test } from 'vitest';
import { recordHttp } from '../../support/http-recorder.js';
import { setUpAgent } from '../support/harness.js';

test.each(['claude', 'codex', 'gemini', 'opencode'])('%s can look, and is told why it can’t change', async (name) => {
  const agent = await setUpAgent(name);
  const versions = { '1.2.3': { name: 'thing', version: '1.2.3' } };
  const respond = ({ url }, response) => {
    if (url.includes('/info/refs')) response.end(`${'1'.repeat(40)}\trefs/heads/found\n`);
    else response.end(JSON.stringify({ name: 'thing', 'dist-tags': { latest: '1.2.3' }, versions }));
  };
  const server = await recordHttp({ network: agent.network, respond });
  agent.box.rules(`[[allow]]\nhost = "localhost:${server.port}"`);
  // In one call, since Gemini's own policy stops further commands once it has read from the network.
  const line = `U=${server.url}; curl -s $U; git ls-remote $U/r; npm view thing name --json --registry $U; curl -sd x $U`;
  const { results } = await agent.headless([{ shell: line }]);
  expect(results[0]).toMatch(/dist-tags.*refs\/heads\/found\s+"thing"/s);
  expect(results[0].match(/planguard: .*/g)).toEqual([expect.stringContaining('sends a body')]);
  expect(server.take().requests.filter((request) => !request.startsWith('GET '))).toEqual([]);
});
