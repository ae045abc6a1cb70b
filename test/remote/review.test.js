import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createReviewer } from './reviewer.js';

const GET = 'curl http://h';

describe('config files', () => {
  test.each([
    ['\ufeff# mine\r\n\r\nsilent\r\nuser-agent = "a b"\r\n--max-time 5\r\nreferer: x\r\n', 'granted'],
    ['request = POST', 'refused'],
    ['-XPUT', 'refused'],
    ['--data "x"', 'refused'],
    ['upload-file: x', 'refused'],
    ['header = "a: b\\r\\nc: d"', 'refused'],
    ['url = "gopher://h"', 'refused'],
    ['config = other', 'refused'],
    ['user-agent', 'refused'],
  ])('curl with %j is %s', async (text, expected) => {
    const { box, outcome } = await createReviewer({ files: { named: text, other: '' } });
    expect(await outcome('curl -K named http://h')).toBe(expected);
    box.write('../home/.curlrc', text);
    expect(await outcome(GET)).toBe(expected);
    expect(await outcome('curl -q http://h')).toBe('granted');
  });

  test.each([
    ['Use_Proxy = on\r\ntries=3\r\ncheck-certificate = off\r\nheader = Accept: x\r\n', 'granted'],
    ['post_data = x', 'refused'],
    ['METHOD=DELETE', 'refused'],
    ['use_askpass = ./x', 'refused'],
  ])('wget with %j is %s', async (text, expected) => {
    const named = await createReviewer({ files: { named: text }, variables: { WGETRC: 'named' } });
    expect(await named.outcome('wget http://h')).toBe(expected);
    const { box, outcome } = await createReviewer();
    box.write('../home/.wgetrc', text);
    expect(await outcome('wget http://h')).toBe(expected);
  });

  test('a file that could change after the check is refused, whatever it holds now', async () => {
    const { box, temp, outcome } = await createReviewer({ files: { '.planguard/plans/a.md': '', safe: '' } });
    box.write(join(temp, 'config'), '');
    symlinkSync(box.path('safe'), join(temp, 'link'));
    symlinkSync(join(temp, 'config'), box.path('link'));
    execFileSync('mkfifo', [box.path('fifo')]);
    const paths = [
      join(temp, 'config'),
      join(temp, 'link'),
      'link',
      '.planguard/plans/a.md',
      '-',
      '/dev/stdin',
      'fifo',
    ];
    for (const path of [...paths, `/proc/self/root${box.path('safe')}`, 'missing'])
      expect(await outcome(['curl', '-K', path, 'http://h']), path).toBe('refused');
    for (const name of ['HOME', 'CURL_HOME', 'XDG_CONFIG_HOME'])
      expect(await outcome(GET, { env: { [name]: temp } }), name).toBe('refused');
    expect(await outcome('git ls-remote origin', { cwd: temp })).toBe('refused');
    expect(await outcome(['git', '-C', '', 'ls-remote', 'origin'], { cwd: temp })).toBe('refused');
    expect(await outcome(`git -C ${temp} ls-remote origin`)).toBe('refused');
  });

  test('a grant that rests on a file of the workspace ends with the mode', async () => {
    const { review } = await createReviewer({ files: { 'a.sql': 'select 1' } });
    expect((await review('psql -f a.sql')).permit.dependsOnMode).toBe(true);
    expect((await review(GET)).permit.dependsOnMode).toBe(false);
  });
});

describe('the environment', () => {
  test.each([
    [GET, 'LD_PRELOAD', '/usr/lib/x.so'],
    [GET, 'LD_AUDIT', 'x.so'],
    [GET, 'LD_LIBRARY_PATH', '/usr/lib:'],
    [GET, 'OPENSSL_CONF', '/etc/other.cnf'],
    ['psql -l', 'POSIXLY_CORRECT', ''],
    ['psql -l', 'PSQLRC', 'rc'],
    ['psql -l', 'PGOPTIONS', '-c session_preload_libraries=x'],
    ['psql -l', 'PGOPTIONS', '-c transaction_read_only=off'],
    ['aws s3 ls', 'PYTHONPATH', '.'],
    ['aws s3 ls', 'PYTHONINSPECT', '1'],
    ['aws s3 ls', 'AWS_CONFIG_FILE', '/usr/$TMPDIR/config'],
    ['kubectl get pods', 'KUBECONFIG', '/etc/hosts'],
    [GET, 'LD_LIBRARY_PATH', '/usr/lib'],
    [GET, 'HOME', '/usr'],
    ['git ls-remote', 'GIT_CONFIG', '.'],
    ['gcloud projects list', 'CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE', 'http://h/x'],
  ])('%s gets no grant with %s=%s', async (line, name, value) => {
    const { review, outcome } = await createReviewer();
    expect(await outcome(line)).toBe('granted');
    const { verdict, permit } = await review(line, { env: { [name]: value } });
    expect(permit).toBeUndefined();
    expect(verdict.reason).toContain(name);
  });

  test('a variable that no list names, or that agents set, goes back to what the user had', async () => {
    const variables = { MINE: 'a', LD_LIBRARY_PATH: '/usr/lib' };
    const { review } = await createReviewer({ variables });
    const env = {
      MINE: 'b',
      HOSTALIASES: 'x',
      GIT_EXEC_PATH: '.',
      GIT_CONFIG_KEY_0: 'http.extraHeader',
      LD_LIBRARY_PATH: '/usr/lib:/usr/lib',
    };
    const { permit } = await review('git ls-remote', { env: { ...env, GIT_TERMINAL_PROMPT: '0' } });
    expect(permit.env).toEqual(expect.arrayContaining(['MINE=a', 'LD_LIBRARY_PATH=/usr/lib', 'GIT_TERMINAL_PROMPT=0']));
    expect(permit.env.join('\n')).not.toMatch(/HOSTALIASES|GIT_CONFIG_KEY|GIT_EXEC_PATH/);
    expect((await review(GET, { env: [] })).permit.env).toEqual([expect.stringMatching(/^HOME=\/./)]);
  });

  test.each([
    ['--max-old-space-size=99 --no-warnings', ['NODE_OPTIONS=--max-old-space-size=99 --no-warnings']],
    ['-r ./x', []],
  ])('NODE_OPTIONS=%s from the start leaves %s', async (NODE_OPTIONS, expected) => {
    const { install, review } = await createReviewer({ variables: { NODE_OPTIONS } });
    const { permit } = await review(['node', install('npm', '#!/usr/bin/env node\n'), 'view', 'x']);
    expect(permit.env.filter((entry) => entry.startsWith('NODE_OPTIONS='))).toEqual(expected);
  });

  test('what the user’s own wrapper sets counts, and what it only passes on does not', async () => {
    const { review, outcome } = await createReviewer({
      rules: '[[allow]]\ncommand = "tickets"\nnetwork = true\nvariables = "CURL_HOME"',
    });
    const env = { CURL_HOME: '/usr' };
    const starterWith = async (options) => ({
      permit: (await review('tickets', options)).permit,
      direct: true,
      inPlace: true,
    });
    expect(await outcome(GET, { env, starter: await starterWith() })).toBe('granted');
    expect(await outcome(GET, { env, starter: await starterWith({ env }) })).toBe('refused');
    expect(await outcome(GET, { env, starter: { ...(await starterWith()), inPlace: false } })).toBe('refused');
  });

  test('what the user had set counts, unless it loads code that the run could write', async () => {
    const variables = { LD_PRELOAD: '/usr/lib/x.so', PYTHONPATH: 'src:/usr/lib:', GIT_NAMESPACE: 'a' };
    const { outcome, review } = await createReviewer({ variables });
    expect(await outcome(GET)).toBe('granted');
    expect(await outcome('git ls-remote')).toBe('granted');
    expect((await review('aws s3 ls')).permit.env).toContain('PYTHONPATH=/usr/lib');
    expect(await outcome(GET, { env: ['LD_PRELOAD=/usr/lib/x.so', 'LD_PRELOAD=./y.so'] })).toBe('refused');
  });
});

describe('what really starts', () => {
  test('a program that the run could have written runs with no grant', async () => {
    const { box, temp, install, outcome } = await createReviewer();
    expect(await outcome([box.write('bin/curl', '\x7fELF'), 'http://h'])).toBe('runs');
    const realPath = install('python3');
    symlinkSync(realPath, join(temp, 'curl'));
    expect(await outcome([join(temp, 'curl'), 'http://h'], { realPath })).toBe('runs');
    install('aws', `#!${box.write('.venv/bin/python', '\x7fELF')}\n`);
    expect(await outcome('aws s3 ls')).toBe('runs');
    expect(await outcome('git ls-remote', { argv0: 'git-push' })).not.toBe('granted');
  });

  test('an interpreter gets its script’s grant only when it runs nothing else', async () => {
    const { box, install, outcome } = await createReviewer();
    const npm = install('npm', '#!/usr/bin/env node\n');
    expect(await outcome(['node', npm, 'view', 'x'])).toBe('granted');
    expect(await outcome(['node', npm, 'view', 'x'], { env: { NODE_OPTIONS: '-r ./x' } })).toBe('runs');
    expect(await outcome(['node', '--require=./x', npm, 'view', 'x'])).toBe('runs');
    expect(await outcome(['node', '-e', npm, 'view', 'x'])).toBe('runs');
    expect(await outcome(['node', npm, 'publish'])).toBe('runs');
    expect(await outcome(['bash', npm, 'view', 'x'])).toBe('runs');
    expect(await outcome(['cat', npm, 'view', 'x'])).toBe('runs');
    expect(await outcome(['node', box.write('npm', '#!/usr/bin/env node\n'), 'view', 'x'])).toBe('runs');
  });

  test('a helper shares the grant only below its program, and only in its own reading form', async () => {
    const { review, outcome } = await createReviewer();
    const { permit } = await review('git ls-remote origin');
    const [direct, indirect] = [true, false].map((direct) => ({ starter: { permit, direct } }));
    const transport = 'git-remote-https origin https://h/r';
    expect(await outcome(transport, direct)).toBe('granted');
    expect(await outcome(transport, indirect)).toBe('refused');
    expect(await outcome(transport)).toBe('refused');
    expect(await outcome(transport, { ...direct, env: { LD_PRELOAD: 'x.so' } })).toBe('refused');
    expect(await outcome(`ssh -o SendEnv=GIT_PROTOCOL -p 22 git@h "git-upload-pack 'r'"`, indirect)).toBe('granted');
    for (const rest of [
      `"git-receive-pack 'r'"`,
      `"git-upload-pack 'r'; rm 'x'"`,
      `"git-upload-pack 'r'" -p ';rm x'`,
      '',
    ])
      expect(await outcome(`ssh h ${rest}`, direct), rest).toBe('refused');
    expect(await outcome(`ssh -o ProxyCommand=x h "git-upload-pack 'r'"`, direct)).toBe('refused');
    expect(await outcome('python3 -c 1', direct)).toBe('runs');
  });
});
