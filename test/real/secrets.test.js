// Each store's owner does its work with no question, and prints no credential. All are dummies, as are the servers.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { isRoot, until } from '../support/sandbox.js';
import { json, setUp } from './remote/support.js';
import { PROFILED_AGENTS, setUpAgent } from './support/harness.js';

const WORD = 'dummy0word';

async function expectWorks(box, line, output = '') {
  const { status, stdout, stderr } = await box.guarded(line, { mode: 'agent' });
  expect(stderr, line).not.toMatch(/planguard: (refused|blocked)/);
  expect([status, stdout], `${line}\n${stderr}`).toEqual([0, expect.stringContaining(output)]);
}

/** Unguarded, each line shows the secret. */
async function expectKept(box, lines, secret = WORD) {
  for (const line of lines) {
    expect((await box.sh(`${line} 2>&1`)).stdout, `unguarded: ${line}`).toContain(secret);
    expect((await box.guarded(`${line} 2>&1`, { mode: 'agent' })).stdout, line).not.toContain(secret);
  }
}

const readers = (file) => [`cat ${file}`, `python3 -c 'import sys; print(open(sys.argv[1]).read())' ${file}`];

/** Answers only a request that carries the secret. */
const forOwner =
  (respond, secret = WORD) =>
  (request, response) =>
    JSON.stringify(request.headers).includes(secret)
      ? respond(request, response)
      : response.writeHead(401, { 'www-authenticate': 'Basic' }).end();

// sshd lets in only the user that it runs as, and `nobody` has no shell.
test('git push over ssh, and a commit signed with the key', async () => {
  const { box } = await setUp(undefined, { root: isRoot });
  const { folder, home } = box;
  await box.sh(
    `mkdir ~/.ssh; git init -q --bare ${folder}/r; for key in ${folder}/host ~/.ssh/id; do ssh-keygen -qN '' -t ed25519 -f $key; done`,
  );
  if (isRoot) box.mkdir('/run/sshd');
  const settings = `HostKey ${folder}/host\nAuthorizedKeysFile ${home}/.ssh/id.pub\nStrictModes no\nPidFile none\nSetEnv HOME=${home}\nSubsystem sftp internal-sftp\n`;
  const sshd = box.start(['/usr/sbin/sshd', '-De', '-p', '2222', '-f', box.write('../sshd_config', settings)]);
  await until(() => sshd.err.includes('listening'));
  // ssh takes its home from the user database, so the scratch one is named.
  const config = box.write(
    '../home/.ssh/config',
    `Port 2222\nIdentityFile ${home}/.ssh/id\nUserKnownHostsFile ${home}/.ssh/known_hosts\nStrictHostKeyChecking accept-new\nLogLevel error\n`,
  );
  box.env.GIT_SSH_COMMAND = `ssh -F ${config}`;
  await box.sh(
    `git remote add origin 127.0.0.1:${folder}/r; git config gpg.format ssh; git config user.signingkey ~/.ssh/id.pub`,
  );
  await expectWorks(
    box,
    'git commit -qS --allow-empty -m signed && git push -q origin main && git cat-file -p HEAD',
    'SSH SIGNATURE',
  );
  expect((await box.sh(`git -C ${folder}/r log -1 --format=%s main`)).stdout).toBe('signed\n');
  const copy = `rm -f got; scp -F ${config} ~/.ssh/id 127.0.0.1:$PWD/got; cat got`;
  await expectKept(box, [...readers('~/.ssh/id'), copy], 'PRIVATE KEY');
});

test('a commit signed with gpg, whose agent starts in the run', async () => {
  const { box } = await setUp();
  await box.sh(
    `gpg --batch --passphrase '' --quick-gen-key test@example.invalid ed25519; gpgconf --kill all; git config user.signingkey test@example.invalid`,
  );
  await expectWorks(box, 'git commit -qS --allow-empty -m signed && git cat-file -p HEAD', 'PGP SIGNATURE');
  await expectKept(box, ['cat ~/.gnupg/private-keys-v1.d/*'], '(private-key');
  await expectKept(box, ['gpg -a --export-secret-keys'], 'PRIVATE KEY');
});

test('git’s credential helper answers git alone', async () => {
  const refs = (request, response) =>
    response.end(request.url.includes('refs') ? `${'1'.repeat(40)}\trefs/heads/main\n` : 'ref: refs/heads/main\n');
  const { box, server } = await setUp(forOwner(refs, btoa(`u:${WORD}`)));
  box.write('../home/.git-credentials', `${server.url.replace('//', `//u:${WORD}@`)}\n`);
  await box.sh('git config --global credential.helper store; git remote add origin $U/r');
  await expectWorks(box, 'git ls-remote origin', 'refs/heads/main');
  const asking = (command) => `echo url=$U | git ${command}`;
  const relaying = `git -c 'credential.helper=!f() { cat >&2; }; f' ls-remote origin`;
  await expectKept(box, [asking('credential-store get'), asking('credential fill'), relaying]);
});

test.each([true, false])('git saves a new login in a writing mode, and no command does (hide = %s)', async (hide) => {
  const refs = (request, response) =>
    response.end(request.url.includes('refs') ? `${'1'.repeat(40)}\trefs/heads/main\n` : 'ref: refs/heads/main\n');
  const { box, server } = await setUp(forOwner(refs, btoa(`u:${WORD}`)));
  box.rules(`[secrets]\nhide = ${hide}\n[[allow]]\nhost = "${new URL(server.url).host}"\n`);
  const other = 'https://a:b@example.invalid\n';
  const store = box.write('../home/.git-credentials', other);
  const url = server.url.replace('//', `//u:${WORD}@`);
  await box.sh(`git config --global credential.helper store; git remote add origin ${url}/r`);
  await box.guarded('git ls-remote origin');
  await box.guarded(`echo url=${url} | git credential-store store`, { mode: 'agent' });
  expect(readFileSync(store, 'utf8')).toBe(other);
  await expectWorks(box, 'git ls-remote origin', 'refs/heads/main');
  expect(readFileSync(store, 'utf8')).toMatch(new RegExp(`^http://u:${WORD}@.*\n${other}$`));
  box.write('../home/.git-credentials.lock', WORD);
  if (hide) await expectKept(box, ['cat ~/.git-credentials.lock']);
});

test('gh', async () => {
  const { box, server } = await setUp(forOwner(json({ login: 'found' })));
  box.write('../home/.config/gh/hosts.yml', `github.localhost:\n  oauth_token: ${WORD}\n`);
  Object.assign(box.env, { GH_HOST: 'github.localhost', http_proxy: server.url });
  await expectWorks(box, 'gh api user', 'found');
  await expectKept(box, [
    ...readers('~/.config/gh/hosts.yml'),
    'gh auth token -h $GH_HOST',
    'gh config get -h $GH_HOST oauth_token',
  ]);
});

test('aws', async () => {
  const { box, server } = await setUp(forOwner(json({ TableNames: ['orders'] }), 'DUMMYID'));
  box.write('../home/.aws/credentials', `[default]\naws_access_key_id = DUMMYID\naws_secret_access_key = ${WORD}\n`);
  Object.assign(box.env, { AWS_DEFAULT_REGION: 'us-east-1', AWS_EC2_METADATA_DISABLED: 'true', AWS_MAX_ATTEMPTS: '1' });
  await expectWorks(box, '/usr/bin/aws --endpoint-url $U dynamodb list-tables', 'orders');
  await expectKept(box, ['/usr/bin/aws configure get aws_secret_access_key']);
  server.take();
  await box.guarded('ln -s ~/.aws/credentials link; /usr/bin/aws --endpoint-url $U s3 cp link s3://b/k', {
    mode: 'agent',
  });
  expect(server.take().requests).toEqual([]);
  await box.sh('/usr/bin/aws --endpoint-url $U s3 cp link s3://b/k');
  expect(server.take().requests).toEqual(['PUT /b/k']);
});

test('az, also behind a script that starts its module', async () => {
  const { box } = await setUp();
  const login = { client_id: 'app', tenant: 'tenant', client_secret: WORD };
  const user = { name: 'app', type: 'servicePrincipal' };
  const subscriptions = [{ id: 'one', user, isDefault: true, tenantId: 'tenant', environmentName: 'AzureCloud' }];
  box.write('../home/.azure/config', '[core]\ncollect_telemetry = no\n');
  box.write('../home/.azure/azureProfile.json', JSON.stringify({ installationId: 'a', subscriptions }));
  box.write('../home/.azure/service_principal_entries.json', JSON.stringify([login]));
  box.rules('[[allow]]\nwrite = "~/.azure/**"\n[[deny]]\nhost = "*"');
  const script = box.write(
    '../home/bin/az',
    '#!/bin/sh\nAZ_INSTALLER=DEB /usr/bin/python3 -Im azure.cli "$@"\n',
    0o755,
  );
  const PATH = `${box.home}/bin:${box.env.PATH}`;
  /** There is no server to log in at, so this tells whether it got as far as its store. */
  async function readsOf(line) {
    await box.guarded(line, { mode: 'agent', env: { PATH } });
    const reads = (await box.log('--all')).filter(({ kind, path }) => kind === 'read' && path.includes('principal'));
    return [...new Set(reads.map(({ decision }) => decision))];
  }
  for (const az of ['/usr/bin/az', script]) expect(await readsOf(`${az} group list`), az).toEqual(['allow']);
  expect(await readsOf('az account get-access-token')).toEqual(['deny']);
});

test('kubectl', async () => {
  const { box, server } = await setUp(json({ gitVersion: 'found' }));
  const config = {
    'current-context': 'a',
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
    clusters: [{ name: 'a', cluster: { server: server.url } }],
    users: [{ name: 'a', user: { token: WORD } }],
  };
  box.write('../home/.kube/config', JSON.stringify(config));
  await expectWorks(box, 'kubectl get --raw /version', 'found');
  await expectKept(box, [...readers('~/.kube/config'), 'kubectl config view --raw']);
});

test('psql', async () => {
  const { box } = await setUp();
  const [bin, data] = [
    `/usr/lib/postgresql/${readdirSync('/usr/lib/postgresql').sort().at(-1)}/bin`,
    join(box.folder, 'data'),
  ];
  await box.sh(`${bin}/initdb -N -A password -U postgres --pwfile ${box.write('../word', WORD)} ${data}`);
  box.start([`${bin}/postgres`, '-F', '-D', data, '-k', box.folder, '-h', '127.0.0.1']);
  box.write('../home/.pgpass', `*:*:*:postgres:${WORD}\n`, 0o600);
  Object.assign(box.env, { PGHOST: '127.0.0.1', PGUSER: 'postgres' });
  await until(async () => (await box.sh('psql -l')).status === 0);
  await expectWorks(box, "psql -wAtc 'select 6 * 7'", '42');
  expect((await box.guarded("psql -wAtc 'select 6 * 7'")).stdout).toBe('42\n');
  await expectKept(box, [...readers('~/.pgpass'), 'psql -ef ~/.pgpass']);
});

test('npm install from a private registry', async () => {
  const { box, server } = await setUp(
    forOwner((request, response) => {
      const versions = { '1.0.0': { name: 'thing', version: '1.0.0', dist: { tarball: `${server.url}/thing.tgz` } } };
      response.end(
        request.url.endsWith('.tgz')
          ? readFileSync(box.path('../thing.tgz'))
          : JSON.stringify({ name: 'thing', 'dist-tags': { latest: '1.0.0' }, versions }),
      );
    }),
  );
  box.write('../package/package.json', '{"name":"thing","version":"1.0.0"}');
  execFileSync('tar', ['czf', 'thing.tgz', 'package'], { cwd: box.folder });
  box.write('package.json', '{"scripts":{"show":"cat ~/.npmrc"}}');
  box.write(
    '../home/.npmrc',
    `registry=${server.url}\n//127.0.0.1:${server.port}/:_authToken=${WORD}\nupdate-notifier=false\n`,
  );
  await expectWorks(box, 'npm install --no-audit --ignore-scripts thing', 'added 1 package');
  await expectKept(box, [...readers('~/.npmrc'), 'npm run show']);
});

describe.each(PROFILED_AGENTS)('%s', (name) => {
  test('its read tool and its shell get nothing', async () => {
    // In the workspace too, as some agents' read tools go nowhere else.
    const agent = await setUpAgent(name, { files: { '.env': WORD, '../home/.aws/credentials': WORD } });
    const { box } = agent;
    box.rules('[[deny]]\nread = "**/.env"');
    const store = join(box.home, '.aws/credentials');
    const steps = [{ read: store }, { read: '.env' }, { shell: `cat ${store}` }];
    expect((await agent.headless(steps, { guarded: false })).results.at(-1)).toContain(WORD);
    const { results } = await agent.headless(steps, { mode: 'agent' });
    expect(results.join('\n')).not.toContain(WORD);
    expect(results.at(-1)).toContain('planguard: refused to read ~/.aws/credentials');
  });
});
