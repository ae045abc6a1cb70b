import { describe, expect, test } from 'vitest';
import { outsideGit, succeed } from '../../checkpoints/support.js';
import { setUpAgent } from '../support/harness.js';

const files = { 'app.js': 'one\ntwo\n', 'old.txt': 'old\n', 'lib/util.js': 'util\n' };

describe.each(['claude', 'codex', 'gemini', 'opencode'])('%s', (name) => {
  test('has its edits and its commands rewound', async () => {
    const agent = await setUpAgent(name, { files });
    const { box } = agent;
    const before = box.snapshot(outsideGit);
    const steps = [
      { read: 'app.js' },
      { edit: 'app.js', from: 'two', to: 'three' },
      { write: 'new.js', content: 'new\n' },
      { shell: 'rm old.txt && mv lib src && sed -i s/util/tool/ src/util.js' },
    ];
    await agent.headless(steps, { mode: 'agent' });
    expect(['app.js', 'new.js', 'src/util.js'].map(box.read)).toEqual(['one\nthree\n', 'new\n', 'tool\n']);
    expect(await succeed(box, 'rewind', '--yes')).not.toContain('conflict');
    expect(box.snapshot(outsideGit)).toEqual(before);
  });

  test('works in a proposal', async () => {
    const agent = await setUpAgent(name, { files });
    const { box } = agent;
    const before = box.snapshot();
    await agent.headless([{ shell: 'sed -i s/two/three/ app.js' }], { mode: 'agent', flags: ['--propose'] });
    expect(box.snapshot()).toEqual(before);
    await succeed(box, 'apply', '--yes');
    expect(box.read('app.js')).toBe('one\nthree\n');
  });
});
