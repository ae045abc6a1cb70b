import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { installedVersion, isAtLeast, wrappedVersion } from '../../src/agents/version.ts';
import { createSandbox } from '../support/sandbox.js';

test.each([
  ['node/v20.1.2/lib/agent/bin/agent.js', '1.2.3'],
  ['share/agent/versions/2.1.358', '2.1.358'],
  ['releases/0.177.4-x86_64-linux/bin/agent', '0.177.4'],
  ['project/bin/wrapper', undefined],
])('the version of %s is %s', (path, version) => {
  const box = createSandbox({
    files: {
      'node/v20.1.2/lib/agent/package.json': '{"version":"1.2.3","bin":{"agent":"bin/agent.js"}}',
      'project/package.json': '{"version":"9.9.9"}',
    },
  });
  symlinkSync(box.write(path, ''), box.path('agent'));
  expect(installedVersion('agent', { env: { PATH: `/missing:${box.workspace}` }, cwd: '/' })).toBe(version);
});

test('versions compare by number', () => {
  expect(['2.1.30', '2.1.295', '2.1.1000', '3.0.0'].map((one) => isAtLeast(one, '2.1.295'))).toEqual([
    false,
    true,
    true,
    true,
  ]);
});

test('an adapter’s agent has the version of its package, and behind npx that of the oldest install', () => {
  const box = createSandbox();
  const install = (tree, version) => {
    box.write(`${tree}/node_modules/agent/package.json`, JSON.stringify({ version }));
    box.write(`${tree}/node_modules/@team/adapter/package.json`, '{"version":"2.0.0"}');
    return box.write(`${tree}/node_modules/@team/adapter/main.js`, '');
  };
  const profile = { wraps: ['agent'], wrapped_variable: 'AGENT_PATH' };
  const launch = { env: { HOME: box.workspace }, cwd: '/' };
  expect(wrappedVersion('@team/adapter@latest', profile, launch)).toBeUndefined();
  expect(wrappedVersion(install('.npm/_npx/a', '1.10.0'), profile, launch)).toBe('1.10.0');
  install('.npm/_npx/b', '1.9.0');
  expect(wrappedVersion('@team/adapter@latest', profile, launch)).toBe('1.9.0');
  expect(wrappedVersion('@team/adapter@1.0.0', profile, launch)).toBeUndefined();
  launch.env.AGENT_PATH = box.write('versions/0.1.0', '');
  expect(wrappedVersion('@team/adapter', profile, launch)).toBe('0.1.0');
});
