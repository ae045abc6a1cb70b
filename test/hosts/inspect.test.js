import { Duplex, PassThrough, Readable } from 'node:stream';
import { connect } from 'node:tls';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { inspect } from '../../src/hosts/inspect.ts';
import { Reader } from '../../src/hosts/reader.ts';

/** What is passed on of a stream that comes in pieces of that size, when `no.test` is refused. */
async function pass(stream, size = 1e6, isProxy = false) {
  const bytes = Buffer.from(stream, 'latin1');
  const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  );
  const client = new Reader(Readable.from(pieces));
  const sent = [];
  const admit = async (host) => expect(host).not.toContain('no.test');
  try {
    await inspect({ client, admit, send: async (part) => void sent.push(part) }, isProxy);
    while (await client.more());
    sent.push(client.held);
  } catch {
    // The connection ends here.
  }
  return Buffer.concat(sent).toString('latin1');
}

async function helloTo(servername) {
  let client;
  const hello = await new Promise((write) => {
    client = connect({ socket: new Duplex({ read() {}, write }), servername }).on('error', () => {});
  });
  client.destroy();
  return hello;
}

function inTwoRecords(hello) {
  const record = (part) => Buffer.concat([Buffer.of(22, 3, 1, part.length >> 8, part.length & 255), part]);
  return Buffer.concat([record(hello.subarray(5, 7)), record(hello.subarray(7))]);
}

test('allowed streams pass whole and refused names never, however they are cut', { timeout: 30_000 }, async () => {
  const streamsTo = async (host) => [
    [(await helloTo(host)).toString('latin1')],
    [inTwoRecords(await helloTo(host)).toString('latin1')],
    [`\r\nget / HTTP/1.1\nhOST:${host}\n\n`],
    [`1.x / HTTP/1.1\r\nHost: ${host}\r\n\r\n`],
    [`GET / HTTP/1.1\r\nHost: a.test\r\nHost: ${host}\r\n\r\n`],
    [`POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\n\0\0GET http://${host}/ HTTP/1.1\r\n\r\n`],
    [
      `PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;a\r\n\0\r\n0\r\nA: b\r\n\r\nGET / HTTP/1.1\r\nHost: ${host}\r\n\r\n`,
    ],
    [`CONNECT ${host}:22 HTTP/1.1\r\n\r\nSSH-2.0-x\r\n`, true],
    [`CONNECT a.test:443 HTTP/1.1\r\n\r\n${(await helloTo(host)).toString('latin1')}`, true],
    [`\x05\x01\x02\x01\x01u\x01p\x05\x01\0\x03\x07${host}\0\x16rest\n`, true],
  ];
  const [allowed, refused] = [await streamsTo('ok.test'), await streamsTo('no.test')];
  const holds = async (size) => {
    for (const [stream, isProxy] of allowed) expect(await pass(stream, size, isProxy)).toBe(stream);
    for (const [stream, isProxy] of refused) expect(await pass(stream, size, isProxy)).not.toContain('no.test');
  };
  await fc.assert(fc.asyncProperty(fc.integer({ min: 1, max: 600 }), holds), { seed: 1, numRuns: 20, examples: [[1]] });
});

test.each([
  'GET / HTTP/1.1\r\nHost : a.test\r\n\r\n',
  'GET / HTTP/1.1\r\nA: b\r\n Host: a.test\r\n\r\n',
  'POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n',
  ' GET / HTTP/1.1\r\nHost: a.test\r\n\r\n',
  '\x15\x03\x01\0\x02\x01\x5a',
  `GET /${'a'.repeat(200_000)} HTTP/1.1\r\n\r\n`,
  '\x16\x03\x01\0\x05\x01\0\0\x01\0',
])('what could be read in two ways is not passed on (%#)', async (stream) => {
  expect(await pass(stream)).toBe('');
});

test.each(['SSH-2.0-OpenSSH_9 Debian\r\n', '\0\0\0\b\x04\xd2\x16/', '*1\r\n$4\r\nPING\r\n'])(
  '%j passes to a server, but not to a proxy',
  async (stream) => expect([await pass(stream), await pass(stream, 1e6, true)]).toEqual([stream, '']),
);

test.concurrent.for([
  ['JDWP-Handshake', '\0\0\0\x0b', true],
  ['GET /', ' HTTP/1.1\r\nHost: ok.test\r\n\r\n', true],
  ['GET /', ' HTTP/1.1\r\nHost: no.test\r\n\r\n', false],
])('%j goes ahead while the client waits, and is judged with %j', async ([start, rest, passes], { expect }) => {
  const source = new PassThrough();
  const client = new Reader(source);
  let sent = '';
  async function send(part) {
    sent += part;
  }
  const admit = async (host) => expect(host).toBe('ok.test');
  const done = inspect({ client, admit, send }, false).then(
    () => send(client.held),
    () => {},
  );
  source.write(start);
  await vi.waitUntil(() => sent === start, { timeout: 5000 });
  source.end(rest);
  await done;
  expect(sent).toBe(passes ? start + rest : start);
});
