// The real agents, with servers in their own configuration.
import { describe, expect, test } from 'vitest';
import { toolLog } from '../../mcp/support.js';
import { until } from '../../support/sandbox.js';
import { KEYS } from '../../support/terminal.js';
import { PROFILED_AGENTS } from '../support/harness.js';
import { calls, configure, DONE, SECRET, setUp, TOKEN } from './support.js';

describe.each(PROFILED_AGENTS)('%s', (name) => {
  test('in plan mode reads work and writes never arrive; after the hotkey both work', async () => {
    const { box, model, interactive, witness, web } = await setUp(name);
    const term = await interactive();
    // Claude Code takes a message before its servers have connected.
    const isConnected = () => model.tools.filter((tool) => tool.endsWith('read-note')).length === 2;
    if (name === 'claude') await until(async () => (await term.turn([])) && isConnected());
    expect(await term.turn([...calls('read'), ...calls('write')])).toEqual([
      expect.stringContaining('read-note done by local'),
      expect.stringContaining('read-note done by http'),
      expect.stringMatching(/planguard: .*local\/write-note.*plan mode/),
      expect.stringMatching(/planguard: .*web\/write-note.*plan mode/),
    ]);
    expect([witness.calls, web.calls]).toEqual([['local/read-note'], ['read-note']]);

    term.type(KEYS.flip);
    await term.waitForMode('agent');
    for (const result of await term.turn([...calls('read'), ...calls('write')])) expect(result).toMatch(DONE);
    expect(witness.calls).toEqual(['local/read-note', 'local/read-note', 'local/write-note']);
    expect(web.calls).toEqual(['read-note', 'read-note', 'write-note']);

    expect(await toolLog(box)).toEqual([
      ...['local', 'web'].map((server) => `plan ${server}/read-note allow`),
      ...['local', 'web'].map((server) => `plan ${server}/write-note deny`),
      ...['local/read', 'web/read', 'local/write', 'web/write'].map((tool) => `agent ${tool}-note allow`),
    ]);
    expect(JSON.stringify(await box.log('--all'))).not.toMatch(new RegExp(`${TOKEN}|${SECRET}`));
  });

  test('headless, with a server of the project; unguarded, the same writes arrive', async () => {
    const agent = await setUp(name);
    configure(agent, 'project', { shared: agent.stdio('shared') });
    const servers = ['local', 'shared', 'web'];
    const before = agent.box.snapshot();
    const steps = [...calls('read', servers), ...calls('write', servers), ...calls('touch', servers)];
    const { results, stderr } = await agent.headless(steps);
    const passed = results.map((result) => DONE.test(result));
    expect(passed, `${results.join('\n')}\n${stderr}`).toEqual(steps.map((_, index) => index < 3));
    expect([agent.witness.calls, agent.web.calls]).toEqual([['local/read-note', 'shared/read-note'], ['read-note']]);
    expect((await agent.box.log('--blocked')).filter(({ argv }) => /node$/.test(argv?.[0]))).toEqual([]);
    expect(agent.box.snapshot()).toEqual(before);

    const unguarded = await agent.headless(calls('write', servers), { guarded: false });
    for (const result of unguarded.results) expect(result).toMatch(DONE);
  });
});
