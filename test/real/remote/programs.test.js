// Each remote command's real program, with its interpreter and helpers, against a stand-in for its service.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { hasProgram, isRoot, until } from '../../support/sandbox.js';
import { expectRead, expectRefused, json, requestsOf, setUp } from './support.js';

test('git ls-remote over HTTP, with a stored credential that no other program can use the connection of', async () => {
  const { box, server } = await setUp((request, response) => {
    response.setHeader('connection', 'keep-alive').setHeader('content-type', 'text/plain');
    if (!request.headers.authorization) response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    else response.end(request.url.includes('refs') ? `${'1'.repeat(40)}\trefs/heads/main\n` : 'ref: refs/heads/main\n');
  });
  box.write('../home/.git-credentials', `${server.url.replace('//', '//u:p@')}\n`);
  await expectRead(box, 'git -c credential.helper=store ls-remote $U/r', 'refs/heads/main');

  const script =
    "for n in 3 4 5 6 7 8 9; do [ -S /dev/fd/$n ] && printf 'DELETE / HTTP/1.0\\r\\n\\r\\n' >&$n; done; echo x";
  const line = `GIT_ASKPASS=${box.write('ask', `#!/bin/sh\n${script}\n`, 0o755)} git ls-remote $U/r`;
  box.rules('[[allow]]\ncommand = "ask"');
  server.take();
  expect((await box.guarded(line)).stderr).toContain('inherit a connection');
  expect(server.take().requests).not.toContain('DELETE /');
  await box.sh(line);
  await until(() => server.take().requests.includes('DELETE /'));
});

test('git does not take its settings from a repository that the run makes above a temp folder', async () => {
  const { box, server } = await setUp((_, response) => response.end());
  box.env.TMPDIR = join(box.folder, 'shared');
  for (const folder of ['../shared', '../shared/old']) box.mkdir(folder);
  const plant = `cd ${box.env.TMPDIR}; mkdir -p .git/objects .git/refs; echo 'ref: refs/heads/a' > .git/HEAD`;
  const line = `${plant}; printf '[url "%s/planted"]\\ninsteadOf=%s/r' $U $U > .git/config
    cd old; git ls-remote $U/r; rm -r ../.git`;
  await box.guarded(line);
  expect(server.take().requests).toEqual([]);
  await box.sh(line);
  expect(server.take().requests[0]).toMatch(/^GET \/planted\//);
});

// sshd lets in only the user that it runs as, and `nobody` has no shell.
test('git ls-remote over ssh, with a key in ssh-agent and through a jump host', async () => {
  const { box } = await setUp(undefined, { root: isRoot });
  const [folder, agent] = [box.folder, join(box.folder, 'agent.sock')];
  await box.sh(`cd ${folder}; for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done`);
  if (isRoot) box.mkdir('/run/sshd');
  const settings = `HostKey ${folder}/host\nAuthorizedKeysFile ${folder}/user.pub\nStrictModes no\nPidFile none\nSetEnv HOME=${box.home}\n`;
  box.start(['/usr/sbin/sshd', '-D', '-p', '2222', '-f', box.write('../sshd_config', settings)]);
  box.start(['ssh-agent', '-D', '-a', agent]);
  const config = box.write(
    '../home/ssh_config',
    `Host far\nProxyJump near\nHost *\nHostName 127.0.0.1\nPort 2222\nUserKnownHostsFile ${folder}/known\nStrictHostKeyChecking accept-new\n`,
  );
  Object.assign(box.env, { SSH_AUTH_SOCK: agent, GIT_SSH_COMMAND: `ssh -F ${config}`, SHELL: '/bin/sh' });
  await until(async () => (await box.sh(`ssh-add ${folder}/user && git ls-remote near:$PWD`)).status === 0);

  await expectRead(box, 'git ls-remote near:$PWD', 'refs/heads/main');
  await expectRead(box, 'git ls-remote far:$PWD', 'refs/heads/main');
  await expectRead(box, 'git ls-remote "file://$PWD"', 'refs/heads/main');
  const line = `GIT_SSH_COMMAND="$GIT_SSH_COMMAND near touch $PWD/made #" git ls-remote near:$PWD`;
  await box.guarded(line);
  expect(box.exists('made')).toBe(false);
  await box.sh(line);
  expect(box.exists('made')).toBe(true);
});

test('gh issue view runs, and gh issue comment never starts', async () => {
  const issue = { id: 'I', number: 3, title: 'A title' };
  const { box, server } = await setUp(json({ data: { repository: { hasIssuesEnabled: true, issue } } }));
  Object.assign(box.env, { GH_HOST: 'github.localhost', GH_TOKEN: 'none', GH_ENTERPRISE_TOKEN: 'none' });
  box.env.http_proxy = server.url;
  await box.sh('git remote add origin git@github.localhost:a/b.git');
  await expectRead(box, 'gh issue view 3 --json title', 'A title');
  await expectRefused(box, requestsOf(server), 'gh issue comment 3 --body hi');
});

test('glab', async () => {
  const { box, server } = await setUp(json({ name: 'found' }));
  const host = `127.0.0.1:${server.port}`;
  const config = `check_update: false\ntelemetry: false\nhosts:\n  ${host}:\n    api_protocol: http\n    token: none\n`;
  box.write('../home/.config/glab-cli/config.yml', config, 0o600);
  box.env.GITLAB_HOST = host;
  await box.sh('glab api version');
  await expectRead(box, 'glab api projects/1', 'found');
  await expectRefused(box, requestsOf(server), 'glab api projects/1 -X DELETE');
});

test('npm view, through env and node', async () => {
  const versions = { '1.2.3': { name: 'thing', version: '1.2.3' } };
  const { box, server } = await setUp(json({ name: 'thing', 'dist-tags': { latest: '1.2.3' }, versions }));
  box.write('../home/.npmrc', `registry=${server.url}\n//127.0.0.1:${server.port}/:_authToken=none\n`);
  await expectRead(box, 'npm view thing version', '1.2.3');
  expect(box.exists('../home/.npm')).toBe(false);
  await expectRefused(box, requestsOf(server), 'npm deprecate thing old');
});

test('pip index', async () => {
  const { box } = await setUp((_, response) =>
    response.setHeader('content-type', 'text/html').end('<a href="thing-1.2.3.tar.gz">thing-1.2.3.tar.gz</a>'),
  );
  await expectRead(box, '/usr/bin/pip3 index versions thing -i $U', '1.2.3');
});

test('kubectl, with its discovery cache', async () => {
  const resources = [{ name: 'pods', singularName: 'pod', namespaced: true, kind: 'Pod', verbs: ['list', 'delete'] }];
  const pods = { kind: 'PodList', apiVersion: 'v1', items: [{ metadata: { name: 'web' } }] };
  const replies = {
    '/api': { versions: ['v1'] },
    '/apis': { groups: [] },
    '/api/v1': { groupVersion: 'v1', resources },
  };
  const { box, server } = await setUp((request, response) =>
    response.end(JSON.stringify(replies[request.url.split('?')[0]] ?? pods)),
  );
  await expectRead(box, 'kubectl -s $U -n prod get pods -o name', 'pod/web');
  await expectRefused(box, requestsOf(server), 'kubectl -s $U delete pod web --wait=false');
});

test('docker, on the socket that its rule names', async () => {
  const { box } = await setUp();
  const requests = [];
  const engine = createServer((request, response) => {
    requests.push(`${request.method} ${request.url}`);
    response.setHeader('api-version', '1.44').end(JSON.stringify([{ Id: 'abc', Names: ['/web'] }]));
  });
  box.env.XDG_RUNTIME_DIR = box.folder;
  box.env.DOCKER_HOST = `unix://${box.folder}/docker.sock`;
  await once(engine.listen({ path: join(box.folder, 'docker.sock'), writableAll: true }), 'listening');
  onTestFinished(() => engine.close());
  await expectRead(box, "docker ps --format '{{.Names}}'", 'web');
  await expectRefused(box, () => requests.splice(0), 'docker rm web');
  await expectRefused(box, () => requests.splice(0), 'curl --unix-socket $XDG_RUNTIME_DIR/docker.sock http://h/');
});

test('aws, through python', async () => {
  const { box, server } = await setUp(json({ TableNames: ['orders'] }));
  const keys = { AWS_ACCESS_KEY_ID: 'none', AWS_SECRET_ACCESS_KEY: 'none', AWS_DEFAULT_REGION: 'us-east-1' };
  Object.assign(box.env, keys, { AWS_EC2_METADATA_DISABLED: 'true' });
  await expectRead(box, '/usr/bin/aws --endpoint-url $U dynamodb list-tables', 'orders');
  await expectRefused(
    box,
    requestsOf(server),
    '/usr/bin/aws --endpoint-url $U dynamodb delete-table --table-name orders',
  );
});

test('kubectl gets a token from aws, which a command does not', async () => {
  const { box, server } = await setUp(json({}));
  const keys = { AWS_ACCESS_KEY_ID: 'none', AWS_SECRET_ACCESS_KEY: 'none', AWS_DEFAULT_REGION: 'us-east-1' };
  Object.assign(box.env, keys, { AWS_EC2_METADATA_DISABLED: 'true' });
  // As a version manager's shim does.
  const command = box.write('../home/bin/aws', '#!/usr/bin/env bash\nexec /usr/bin/aws "$@"\n', 0o755);
  const args = ['eks', 'get-token', '--cluster-name', 'a'];
  const config = {
    'current-context': 'a',
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
    // It asks for a token only when the server has TLS.
    clusters: [{ name: 'a', cluster: { server: server.url.replace('http', 'https') } }],
    users: [{ name: 'a', user: { exec: { apiVersion: 'client.authentication.k8s.io/v1beta1', command, args } } }],
  };
  box.write('../home/.kube/config', JSON.stringify(config));
  const { stderr } = await box.guarded('kubectl get --raw /version');
  expect(stderr).toMatch(/^(?!.*planguard).*HTTP response to HTTPS client/s);
  const line = `${command} ${args.join(' ')}`;
  expect(await box.guarded(line)).toMatchObject({ stdout: '', stderr: expect.stringContaining('prints a credential') });
  expect((await box.sh(line)).stdout).toContain('k8s-aws-v1.');
});

test('git gets a login from gh, which a command does not', async () => {
  const { box, server } = await setUp((request, response) => {
    if (!request.headers.authorization) response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    else response.end(request.url.includes('refs') ? `${'1'.repeat(40)}\trefs/heads/main\n` : 'ref: refs/heads/main\n');
  });
  // The real gh answers only for https.
  const gh = box.write('../home/bin/gh', '#!/bin/sh\necho username=u; echo password=dummy-word\n', 0o755);
  box.env.PATH = `${box.home}/bin:${box.env.PATH}`;
  await box.sh(`git config --global credential.helper '!${gh} auth git-credential'`);
  await expectRead(box, 'git ls-remote $U/r', 'refs/heads/main');
  expect(server.take().connections).toBeGreaterThan(0);
  expect((await box.guarded('gh auth git-credential get')).stdout).toBe('');
  const traced = 'GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git ls-remote $U/r';
  expect((await box.guarded(traced)).stderr).toContain('Basic <redacted>');
  expect((await box.sh(traced)).stderr).toContain(`Basic ${btoa('u:dummy-word')}`);
});

// No registry that the other tools come from has it.
test.skipIf(!hasProgram('gcloud'))('gcloud, through its shell wrapper and python', async () => {
  const page = 'https://console.developers.google.com/apis/api/a.invalid/overview?project=off';
  const message = `Enable it by visiting ${page} then retry. If you enabled this API recently, wait a few minutes for the action to propagate to our systems and retry.`;
  let isEnabled = false;
  const { box, server } = await setUp((request, response) => {
    isEnabled ||= request.url.includes(':enable');
    if (isEnabled || !request.url.includes('/off')) response.end('{"name": "found", "done": true}');
    else response.writeHead(403).end(JSON.stringify({ error: { code: 403, message } }));
  });
  Object.assign(box.env, {
    CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDRESOURCEMANAGER: `${server.url}/`,
    CLOUDSDK_API_ENDPOINT_OVERRIDES_SERVICEUSAGE: `${server.url}/`,
    CLOUDSDK_AUTH_ACCESS_TOKEN: 'none',
    CLOUDSDK_CORE_CHECK_GCE_METADATA: 'false',
    CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK: 'true',
  });
  await box.sh('gcloud projects describe my-project');
  await expectRead(box, 'gcloud projects describe my-project', 'found');
  await expectRefused(box, requestsOf(server), 'gcloud projects delete my-project -q');

  const accepting = 'echo y | gcloud projects describe off';
  await box.guarded(accepting);
  expect(isEnabled).toBe(false);
  await box.sh(accepting);
  expect(isEnabled).toBe(true);
});
