// The ways to install, on the oldest Node that we support and on a current one.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { createSandbox, toolsFolder } from '../support/sandbox.js';
import { KEYS, startInTerminal } from '../support/terminal.js';

const checkout = join(import.meta.dirname, '../..');
const NODES = { 'this Node': dirname(process.execPath), 'a current Node': join(toolsFolder, 'current-node/bin') };

const MAX_BYTES = 50e6;
const PACK = 'npm ci --ignore-scripts && npm pack';
const lima = parse(readFileSync(join(checkout, 'templates/lima.yaml'), 'utf8')).provision.at(-1).script;

/** All start from a copy of the files that git tracks, with nothing built. They run as us, for our npm settings. */
const INSTALLS = {
  // The README's line, and so also a package that another Node has built.
  'npm pack': `npm install -g --prefix "$1" "./$(PATH="${NODES['this Node']}:$PATH" npm pack -s)"`,
  'a git URL': `git init -q && git add -A && git -c user.name=Test -c user.email=test@example.invalid commit -qm all && cd .. &&
    npm install --global --prefix "$1" "git+file://$PWD/source"`,
};

const TEMPLATES = {
  'the dev container feature': `${PACK} --pack-destination templates/devcontainer/planguard &&
    LOCATION="$1" templates/devcontainer/planguard/install.sh`,
  // From what a Mac would hold. The prefix comes from the environment here, to leave our npm settings alone.
  "the Lima template's script": `${PACK} && tar -xzf *.tgz && export npm_config_prefix="$1" TMPDIR="$PWD" && (
    ${lima.replace('/mnt/planguard', 'package').replace(/npm config .*/, '')})`,
};

describe.each(Object.keys(NODES))('on %s', (node) => {
  const ways = { ...INSTALLS, ...(node === 'this Node' && TEMPLATES) };
  test.each(Object.keys(ways))('an install from %s does the main job as a non-root user', async (way) => {
    const box = createSandbox({ git: true, files: { 'file.txt': 'one\n' } });
    const [source, prefix] = [box.path('../source'), box.path('../prefix')];
    const copy = `mkdir "$0" && git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$0" && cd "$0"`;
    execFileSync('bash', ['-c', `${copy} && ${ways[way]} && rm -rf "$0"`, source, prefix], {
      cwd: checkout,
      env: {
        ...process.env,
        PATH: `${NODES[node]}:${process.env.PATH}`,
        npm_config_prefer_offline: 'true',
        npm_config_loglevel: 'error',
      },
      stdio: 'pipe',
    });
    const size = Number.parseInt(execFileSync('du', ['-s', '--block-size=1', prefix], { encoding: 'utf8' }), 10);
    console.log(`${way}, on ${node}: ${(size / 1e6).toFixed(1)} MB`);
    expect(size).toBeLessThanOrEqual(MAX_BYTES);
    const env = { PATH: `${prefix}/bin:${NODES[node]}:/usr/bin:/bin` };
    const planguard = (...args) => box.run(['planguard', ...args], { env });
    expect(await planguard('doctor')).toMatchObject({ status: 0, stderr: '' });

    const term = startInTerminal(box, [`${prefix}/bin/planguard`, '--', 'bash', '--norc'], { env });
    await term.waitForMode('plan');
    term.type('git status -sb; echo two >> file.txt; echo "first=$?"\r');
    await term.waitFor('first=1');
    expect([term.text(), box.read('file.txt')]).toEqual([
      expect.stringMatching(/## main.*planguard: refused/s),
      'one\n',
    ]);
    term.type(KEYS.flip);
    await term.waitForMode('agent');
    term.type('echo two >> file.txt; exit\r');
    expect([(await term.done).status, box.read('file.txt')]).toEqual([0, 'one\ntwo\n']);

    // Each of these loads another of the libraries.
    expect((await planguard('log', '--blocked')).stdout).toContain('file.txt');
    expect((await planguard('diff')).stdout).toContain('+two');
    expect((await planguard('check', '-c', 'psql -c "select 1" | head')).status).toBe(0);
    expect([(await planguard('rewind', '--yes')).status, box.read('file.txt')]).toEqual([0, 'one\n']);
  });
});
