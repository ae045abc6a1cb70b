// Further clients' reading forms: each works in plan mode, and its writing neighbour reaches nothing.
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { NotReading } from '../../../src/policy/grammars/fault.ts';
import { matchGrammar } from '../../../src/policy/grammars/match.ts';
import { loadGrammar } from '../../../src/trust/grants/grammars.ts';
import { createSandbox, toolsFolder, until } from '../../support/sandbox.js';
import { expectRead, expectRefused, json, requestsOf, setUp } from './support.js';

const GCLOUD_TREE = '/usr/lib/google-cloud-sdk/data/cli/gcloud_completions.py';
const PROJECT = { name: 'app', version: '1.0.0', dependencies: { thing: '^1.0.0' } };

function reads(grammar, line) {
  try {
    return Boolean(matchGrammar(loadGrammar(grammar), line.split(' ')));
  } catch (error) {
    if (error instanceof NotReading) return false;
    throw error;
  }
}

test('redis-cli, whose listed commands the server itself does not call writes', async () => {
  const { box } = await setUp();
  box.start(['redis-server', '--save', '', '--dir', box.folder]);
  await until(async () => (await box.sh('redis-cli set greeting hello')).stdout === 'OK\n');
  await expectRead(box, 'redis-cli -n 0 GET greeting', 'hello');
  await expectRead(box, "redis-cli --scan --pattern 'g*'", 'greeting');
  await box.guarded('redis-cli del greeting; echo flushall | redis-cli; redis-cli getdel greeting');
  expect((await box.sh('redis-cli getdel greeting')).stdout).toBe('hello\n');

  const commands = JSON.parse((await box.sh('redis-cli -2 --json command')).stdout).flatMap((one) => [one, ...one[9]]);
  const passing = commands.filter(([name]) => reads('redis', name.replace('|', ' ')));
  expect(passing.length).toBeGreaterThan(80);
  expect(passing.filter(([, , flags]) => flags.includes('write')).map(([name]) => name)).toEqual([]);
});

test('npm audit and npm diff', async () => {
  const lock = { lockfileVersion: 3, packages: { '': PROJECT, 'node_modules/thing': { version: '1.0.0' } } };
  const files = { 'package.json': JSON.stringify(PROJECT), 'package-lock.json': JSON.stringify(lock) };
  const { box, server } = await setUp(
    (request, response) => response.end(request.method === 'POST' ? '{}' : archives[request.url]),
    { files },
  );
  const archives = {};
  for (const version of ['1.0.0', '2.0.0']) {
    box.write('../package/package.json', JSON.stringify({ name: 'thing', version }));
    archives[`/${version}.tgz`] = Buffer.from((await box.sh('tar cz -C .. package | base64')).stdout, 'base64');
  }
  box.write('../home/.npmrc', `registry=${server.url}\n`);
  await expectRead(box, 'npm audit', 'found 0 vulnerabilities');
  await expectRead(box, 'npm diff --diff $U/1.0.0.tgz --diff $U/2.0.0.tgz', '+{"name":"thing","version":"2.0.0"}');
  await expectRefused(box, requestsOf(server), 'npm audit --registry "$U/hook?"');
  await expectRefused(box, requestsOf(server), 'npm_config_registry="$U/hook?" npm audit');
  await expectRefused(box, requestsOf(server), 'npm audit fix --dry-run');
});

test("pnpm outdated, without the project's hooks", async () => {
  const release = (version) => ({
    name: 'thing',
    version,
    dist: { tarball: 'http://127.0.0.1/a.tgz', shasum: '0'.repeat(40) },
  });
  const versions = { '1.0.0': release('1.0.0'), '2.0.0': release('2.0.0') };
  const files = {
    'package.json': JSON.stringify(PROJECT),
    'pnpm-workspace.yaml': 'ignorePnpmfile: false\n',
    '.pnpmfile.cjs': "console.log('the hook ran')",
  };
  const { box, server } = await setUp(json({ name: 'thing', 'dist-tags': { latest: '2.0.0' }, versions }), { files });
  box.env.PATH = `${toolsFolder}/node-projects/node_modules/.bin:${box.env.PATH}`;
  box.write('../home/.npmrc', `registry=${server.url}\nupdate-notifier=false\nfetch-retries=0\n`);
  await box.sh('pnpm install --lockfile-only; rm -r ~/.cache');
  const { stdout, stderr } = await box.guarded('pnpm outdated');
  expect(stdout + stderr).toMatch(/^(?!.*(the hook ran|planguard)).*2\.0\.0/s);
  expect((await box.sh('pnpm outdated')).stdout).toContain('the hook ran');
});

test('helm list, and kubectl diff, which sends only dry runs', async () => {
  const map = (a) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'web' }, data: { a } });
  const resources = [{ name: 'configmaps', singularName: '', namespaced: true, kind: 'ConfigMap', verbs: ['get'] }];
  const replies = {
    '/version': { major: '1', minor: '30' },
    '/api': { versions: ['v1'] },
    '/apis': { groups: [] },
    '/api/v1': { groupVersion: 'v1', resources },
    '/api/v1/namespaces/default/secrets': { kind: 'SecretList', apiVersion: 'v1', items: [] },
    '/openapi/v3': { paths: {} },
  };
  const { box, server } = await setUp(
    (request, response) => {
      const reply = replies[request.url.split('?')[0]] ?? map(request.method === 'PATCH' ? 'after' : 'before');
      response.setHeader('content-type', 'application/json');
      response.end(request.url.includes('openapi/v2') ? '' : JSON.stringify(reply));
    },
    { files: { 'map.json': JSON.stringify(map('after')) } },
  );
  await expectRead(box, 'helm list --kube-apiserver $U', 'REVISION');
  await expectRefused(box, requestsOf(server), 'helm uninstall web --kube-apiserver $U');
  server.take();
  await expectRead(box, 'kubectl -s $U diff --server-side -f map.json; [ $? = 1 ]', '+  a: after');
  const changing = server.take().requests.filter((request) => !request.startsWith('GET'));
  expect(changing).toEqual([expect.stringContaining('dryRun=All')]);
});

test('docker buildx ls', async () => {
  const { box } = await setUp();
  const engine = createServer(({ url }, response) =>
    response.writeHead(url.includes('/containers/') ? 404 : 200, { 'api-version': '1.44' }).end('{}'),
  );
  Object.assign(box.env, { XDG_RUNTIME_DIR: box.folder, DOCKER_HOST: `unix://${box.folder}/docker.sock` });
  await once(engine.listen({ path: join(box.folder, 'docker.sock'), writableAll: true }), 'listening');
  onTestFinished(() => engine.close().closeAllConnections());
  const plugin = readdirSync(join(toolsFolder, 'clients'), { recursive: true }).find((path) =>
    path.endsWith('/docker-buildx'),
  );
  box.write(
    '../home/.docker/config.json',
    JSON.stringify({ cliPluginsExtraDirs: [join(toolsFolder, 'clients', plugin, '..')] }),
  );
  await expectRead(box, 'docker buildx ls', 'default');
  expect((await box.guarded('docker buildx inspect --bootstrap')).stderr).toMatch(/^planguard: /);
});

test('gh downloads into TMPDIR, and searches for what lacks a label', async () => {
  const { box, server } = await setUp((request, response) => {
    const artifacts = [{ name: 'report', archive_download_url: 'http://api.github.localhost/zip' }];
    const data = { repository: { hasIssuesEnabled: true }, search: { nodes: [{ title: 'Unlabelled' }] } };
    response.end(request.url.endsWith('/zip') ? zip : JSON.stringify({ artifacts, data }));
  });
  const zip = Buffer.from((await box.sh('python3 -m zipfile -c ../a.zip a && base64 ../a.zip')).stdout, 'base64');
  Object.assign(box.env, { GH_HOST: 'github.localhost', GH_TOKEN: 'none', GH_REPO: 'a/b', http_proxy: server.url });
  await expectRead(box, 'gh run download 1 -n report -D $TMPDIR/got && ls $TMPDIR/got', 'a');
  await expectRead(box, 'gh issue list --search "-label:x" --json title', 'Unlabelled');
  await box.guarded('gh run download 1 -n report -D got');
  expect(box.exists('got')).toBe(false);
});

test('az, also as Microsoft packages it', async () => {
  const listing =
    '<EnumerationResults><Containers><Container><Name>photos</Name><Properties/></Container></Containers></EnumerationResults>';
  const { box, server } = await setUp((_, response) =>
    response.setHeader('content-type', 'application/xml').end(listing),
  );
  box.env.AZURE_STORAGE_CONNECTION_STRING = `AccountName=a;AccountKey=bm9uZQ==;BlobEndpoint=${server.url}/a`;
  box.env.AZURE_CORE_COLLECT_TELEMETRY = 'false';
  await expectRefused(box, requestsOf(server), '/usr/bin/az storage container delete -n photos');
  await expectRead(box, '/usr/bin/az storage container list -o tsv --query [].name', 'photos');
  const wrapper = box.write(
    '../home/bin/az',
    '#!/usr/bin/env bash\nAZ_INSTALLER=DEB /usr/bin/python3 -Im azure.cli "$@"\n',
    0o755,
  );
  box.env.PATH = `${box.home}/bin:${box.env.PATH}`;
  await expectRead(box, `${wrapper} storage container list`, 'photos');
});

// No registry that the other tools come from has it.
test.skipIf(!existsSync(GCLOUD_TREE))(
  "gcloud's own tree: its lists pass, and no command takes `list` for a name",
  async () => {
    const script = `
import runpy
def walk(node, path):
    if not node['commands']: print(*path)
    for name, inner in node['commands'].items(): walk(inner, path + [name])
walk(runpy.run_path('${GCLOUD_TREE}')['STATIC_COMPLETION_CLI_TREE'], [])`;
    const commands = (await createSandbox().run(['python3', '-c', script])).stdout.trim().split('\n');
    const lists = commands.filter((line) => /^(?!preview).* (list|describe)$/.test(line));
    expect(lists.filter((line) => reads('gcloud', line)).length / lists.length).toBeGreaterThan(0.95);
    expect(commands.filter((line) => !reads('gcloud', line) && reads('gcloud', `${line} list`))).toEqual([]);
  },
);
