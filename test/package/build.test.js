// What the build leaves in dist has to work with nothing but koffi beside it, and under any Node.
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createSandbox, installed, planguardBin } from '../support/sandbox.js';

const require = createRequire(join(installed, 'package.json'));
const { version, dependencies, devDependencies } = require('./package.json');
const fileOf = (name) => `${name.replace('@', '').replaceAll('/', '-')}.cjs`;
const libraries = Object.keys(devDependencies).filter((name) =>
  readdirSync(join(installed, 'dist/libraries')).includes(fileOf(name)),
);

test('only the native library is installed: all that is bundled belongs in devDependencies', () => {
  expect(Object.keys(dependencies)).toEqual(['koffi']);
});

test('each bundled library loads away from node_modules, with all its exports and its licence', async () => {
  const box = createSandbox();
  await box.sh(`cp -r ${installed}/dist/libraries .`);
  const list = 'JSON.stringify(process.argv.slice(1).map((file) => Object.keys(require(file))))';
  const { stdout, stderr } = await box.run([
    'node',
    '-p',
    list,
    ...libraries.map((name) => `./libraries/${fileOf(name)}`),
  ]);
  const notices = readFileSync(join(installed, 'dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
  expect([stderr, libraries.includes('marked')]).toEqual(['', true]);
  for (const [index, name] of libraries.entries()) {
    const exported = Object.keys(require(name)).filter((key) => key !== '__esModule');
    expect(JSON.parse(stdout)[index], name).toEqual(expect.arrayContaining(exported));
    expect(notices).toContain(`=\n${name} `);
  }
  expect(notices).toMatch(/=\nzod \d[^=]+Permission is hereby granted/);
});

/** Runs the command after a line that makes this Node look like another. */
async function runAfter(line, ...args) {
  const box = createSandbox();
  return box.run([process.execPath, '--require', box.write('../preload.cjs', line), planguardBin, ...args]);
}
const pretend = (name, value) => `Object.defineProperty(process, '${name}', { value: ${value} });`;

test.each([
  ['the same Node', '', true],
  ['another architecture', pretend('arch', "process.arch === 'x64' ? 'arm64' : 'x64'"), false],
  ['another version', pretend('versions', "{ ...process.versions, node: '99.0.0' }"), false],
  ['other build options', pretend('config', '{ ...process.config, variables: {} }'), false],
  ['another binary', pretend('execPath', "'/bin/sh'"), false],
])('compiled code is used only by the Node that made it: %s', async (_, line, used) => {
  const watch = `const vm = require('node:vm');
    vm.Script = class extends vm.Script {
      constructor(...given) { super(...given); console.error(this.cachedDataRejected ?? 'none'); }
    };`;
  const { stdout, stderr } = await runAfter(line + watch, '--version');
  expect([stdout, ...new Set(stderr.trim().split('\n'))]).toEqual([`${version}\n`, used ? 'false' : 'none']);
});

test.each([
  ['macOS', pretend('platform', "'darwin'"), /needs Linux, and this is macOS.*limactl start .*lima\.yaml/s],
  ['Windows', pretend('platform', "'win32'"), /needs Linux, and this is Windows.*wsl --install/],
  ['an old Node', 'delete process.getBuiltinModule;', /Use a current release of Node/],
])('on %s every command says how to go on', async (_, line, cure) => {
  for (const args of [[], ['doctor'], ['--', 'true']])
    expect(await runAfter(line, ...args)).toMatchObject({ status: 125, stderr: expect.stringMatching(cure) });
});
