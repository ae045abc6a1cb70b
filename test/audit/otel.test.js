import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createHttp2Server } from 'node:http2';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { createSandbox, until } from '../support/sandbox.js';

const PUSH = 'git push https://bob:hunter22@example.invalid/r; true';

/** `answer` gives each request's status, or undefined to leave it waiting. */
async function startCollector({ grpc = false, answer = () => 200 } = {}) {
  const requests = [];
  const server = (grpc ? createHttp2Server : createServer)(async (request, response) => {
    const { url, headers } = request;
    const seen = { url, headers, body: await buffer(request).catch(() => ''), status: answer(), response };
    requests.push(seen);
    if (grpc) {
      response.setHeader('content-type', 'application/grpc');
      response.addTrailers({ 'grpc-status': '0' });
      response.end(Buffer.alloc(5));
    } else if (seen.status) response.writeHead(seen.status).end();
  });
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const { response, status } of requests) if (!status) response.writeHead(400).end();
    for (const socket of sockets) socket.end();
    server.close();
  });
  const env = (protocol) => ({
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}`,
    ...(protocol && { OTEL_EXPORTER_OTLP_PROTOCOL: protocol }),
  });
  const records = () =>
    requests
      .filter(({ status }) => status === 200)
      .flatMap(({ body }) => JSON.parse(body).resourceLogs[0].scopeLogs[0].logRecords);
  const sawExit = () => requests.some(({ body, status }) => status === 200 && body.includes('exit status'));
  return { requests, env, records, sawExit };
}

function optedIn() {
  const box = createSandbox();
  box.rules('[log]\notel = true');
  return box;
}

const attribute = (holder, name) => holder.attributes.find(({ key }) => key === name)?.value.stringValue;

test('every record reaches the collector, masked, with the standard variables applied', async () => {
  const [box, collector] = [optedIn(), await startCollector()];
  const variables = { OTEL_EXPORTER_OTLP_HEADERS: 'x-team=core', OTEL_RESOURCE_ATTRIBUTES: 'team=core' };
  await box.guarded(PUSH, { env: { ...collector.env('http/json'), ...variables } });
  await until(collector.sawExit);

  const ids = new Set(collector.records().map((record) => attribute(record, 'log.record.uid')));
  expect(ids.size).toBe((await box.log('--all')).length);
  const refusal = collector.records().find((record) => record.severityText === 'WARN');
  expect(refusal.body.stringValue).toBe('blocked run git push https://bob:***@example.invalid/r');
  expect(attribute(refusal, 'planguard.rule')).toBe('mode:plan');
  const [{ url, headers, body }] = collector.requests;
  expect([url, headers['x-team']]).toEqual(['/v1/logs', 'core']);
  const { resource } = JSON.parse(body).resourceLogs[0];
  expect([attribute(resource, 'service.name'), attribute(resource, 'team')]).toEqual(['planguard', 'core']);
  expect(collector.requests.map((request) => request.body).join()).not.toContain('hunter22');
});

test.each([
  [undefined, 'application/x-protobuf'],
  ['grpc', 'application/grpc'],
])('protocol %s sends %s', async (protocol, type) => {
  const collector = await startCollector({ grpc: protocol === 'grpc' });
  await optedIn().guarded(PUSH, { env: collector.env(protocol) });
  await until(collector.sawExit);
  expect(collector.requests[0].headers['content-type']).toBe(type);
  expect(collector.requests.some(({ body }) => body.includes('blocked run git push'))).toBe(true);
});

test("the variables alone send nothing, even if a cloned repository's rules opt in", async () => {
  const collector = await startCollector();
  const env = collector.env('http/json');
  const files = { '.planguard/rules.toml': 'version = 1\n[log]\notel = true\n' };
  await createSandbox({ files }).guarded('/bin/echo private', { env });
  await optedIn().guarded('/bin/echo shared', { env });
  await until(collector.sawExit);
  expect(collector.requests.map((request) => request.body).join()).not.toContain('private');
});

test('the setting alone says what is missing', async () => {
  expect((await optedIn().guarded('true')).stderr).toMatch(/no record was sent. Set OTEL_EXPORTER_OTLP_ENDPOINT/);
});

test('a collector that never answers holds up neither the run nor its exit', async () => {
  const collector = await startCollector({ answer: () => undefined });
  const shell = await optedIn().shell({ env: { ...collector.env(), OTEL_EXPORTER_OTLP_TIMEOUT: '600000' } });
  await until(() => collector.requests.length === 1);
  expect(await shell.send('/bin/echo working')).toMatchObject({ stdout: 'working\n' });
  expect(await shell.finish()).toMatchObject({ status: 0, stderr: expect.not.stringContaining('planguard') });
  await until(() => collector.requests.length === 2);
});

test('what a failing collector missed is sent once it is back', async () => {
  let status = 500;
  const collector = await startCollector({ answer: () => status });
  const shell = await optedIn().shell({ env: collector.env('http/json') });
  await shell.send('echo a > missed.txt');
  await until(() => collector.requests.length > 0);
  status = 200;
  await until(() => collector.records().some((record) => record.body.stringValue === 'blocked write missed.txt'));
  await shell.finish();
  await until(collector.sawExit);
});
