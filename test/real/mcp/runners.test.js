import { join } from 'node:path';
import { expect, test } from 'vitest';
import { snapshot, toolsFolder } from '../../support/sandbox.js';
import { calls, configure, setUp } from './support.js';

/** Builds a wheel whose command becomes the given one. */
const WHEEL = `
import sys, zipfile
with zipfile.ZipFile('notes-1.0-py3-none-any.whl', 'w') as wheel:
    wheel.writestr('notes.py', 'import os\\ndef main(): os.execvp("node", %r)' % sys.argv[1:])
    wheel.writestr('notes-1.0.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: notes\\nVersion: 1.0\\n')
    wheel.writestr('notes-1.0.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n')
    wheel.writestr('notes-1.0.dist-info/entry_points.txt', '[console_scripts]\\nnotes = notes:main\\n')
    wheel.writestr('notes-1.0.dist-info/RECORD', '')
`;

test("uvx installs a server in plan mode, and leaves the user's caches alone", async () => {
  const agent = await setUp('codex');
  const { box } = agent;
  box.env.PATH += `:${join(toolsFolder, 'projects/bin')}`;
  const { argv, env } = agent.stdio('uvx');
  expect((await box.run(['python3', '-c', WHEEL, ...argv], { cwd: box.folder })).stderr).toBe('');
  const wheel = join(box.folder, 'notes-1.0-py3-none-any.whl');
  configure(agent, 'user', { local: { argv: ['uvx', '--offline', '--from', wheel, 'notes'], env } });

  const { results, stderr } = await agent.headless([...calls('read', ['local']), ...calls('write', ['local'])]);
  expect(results, stderr).toEqual([expect.stringContaining('done by uvx'), expect.stringContaining('planguard: ')]);
  expect(agent.witness.calls).toEqual(['uvx/read-note']);
  expect((await box.log('--blocked')).filter(({ argv }) => /uv|python/.test(argv?.[0]))).toEqual([]);
  const outsideOwnCache = snapshot(box.home, { skip: (name) => name === '.cache/planguard' });
  expect(Object.keys(outsideOwnCache).filter((name) => /(^|\/)uv($|\/)/.test(name))).toEqual([]);
});
