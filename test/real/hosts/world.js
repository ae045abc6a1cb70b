// The servers of a small internet, inside the test's namespaces. Each writes what it hears to standard output.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import dns from 'dns-packet';

const [key, cert] = process.argv.slice(2).map((file) => readFileSync(file));
const hear = (who, what) => console.log(`${who} ${JSON.stringify(what)}`);
const SITES = '203.0.113.10';
const ELSEWHERE = { 'pypi.org': '10.9.9.9', 'crates.io': '127.0.0.1', 'inner.test': '10.9.9.9' };

function answer(query) {
  const { id, questions } = dns.decode(query);
  const [{ name, type }] = questions;
  hear('resolver', name);
  const data = { A: ELSEWHERE[name] ?? SITES, TXT: 'a text' }[type];
  return {
    id,
    type: 'response',
    flags: dns.RECURSION_AVAILABLE,
    questions,
    answers: data ? [{ name, type, data }] : [],
  };
}
const resolver = createSocket('udp4').on('message', (query, { address, port }) =>
  resolver.send(dns.encode(answer(query)), port, address),
);
const streamResolver = net.createServer((socket) =>
  socket.on('data', (bytes) => {
    for (let at = 0; at < bytes.length; at += 2 + bytes.readUInt16BE(at))
      socket.write(dns.streamEncode(answer(bytes.subarray(at + 2))));
  }),
);
const datagrams = createSocket('udp4').on('message', (bytes) => hear('datagrams', `${bytes}`));

function site(request, response) {
  hear('site', `${request.headers.host}${request.url}`);
  if (request.url === '/echo') request.pipe(response);
  else if (request.url === '/full') response.writeHead(413, { connection: 'close' }).end('too large');
  else response.end(request.url.includes('info/refs') ? '' : 'served');
}
const secure = https.createServer({ key, cert, SNICallback: (name, done) => done(void hear('tls', name)) }, site);
const greeter = (greeting) =>
  net.createServer((socket) => {
    socket.on('error', () => {}).write(greeting);
    socket.once('data', (bytes) => socket.end(() => hear('server', `${bytes}`)));
  });
const slowReader = net.createServer((socket) => {
  socket.on('data', () => setTimeout(() => socket.resume(), 2, socket.pause()));
  socket.on('end', () => hear('slow', socket.bytesRead)).on('error', () => {});
});
// Takes some 30 kB a second for 35 s, then the rest.
const crawler = net.createServer((socket) => {
  const until = Date.now() + 35_000;
  socket.on(
    'data',
    ({ length }) => Date.now() < until && setTimeout(() => socket.resume(), length / 30, socket.pause()),
  );
  socket.on('end', () => hear('crawler', socket.bytesRead)).on('error', () => {});
});
const hung = net.createServer({ pauseOnConnect: true }, (socket) => socket.on('error', () => {}));
const join = (socket, port) => socket.pipe(net.connect(port, SITES).on('error', () => {})).pipe(socket);
const proxy = () =>
  http
    .createServer((request, response) => response.end('served', () => hear('proxy', request.url)))
    .on('connect', ({ url }, socket) => {
      hear('proxy', url);
      socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
      join(socket, 443);
    });
const socks = net.createServer(async (socket) => {
  await once(
    socket.on('error', () => {}),
    'data',
  );
  socket.write(Buffer.of(5, 0));
  socket.once('data', (request) => {
    hear('proxy', `${request.subarray(5, -2)}`);
    socket.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    join(socket, request.readUInt16BE(request.length - 2));
  });
});
const RESOLVED = '/run/systemd/resolve/io.systemd.Resolve';
const resolved = net.createServer((socket) =>
  socket.on('data', (bytes) => {
    const { name } = JSON.parse(bytes.subarray(0, -1)).parameters;
    hear('resolved', name);
    const addresses = [{ family: 2, address: SITES.split('.').map(Number) }];
    socket.write(`${JSON.stringify({ parameters: { name, addresses, flags: 1 } })}\0`);
  }),
);

await Promise.all(
  [
    resolver.bind(53, '203.0.113.53'),
    streamResolver.listen(53),
    datagrams.bind(4000),
    http.createServer(site).listen(80),
    secure.listen(443),
    greeter('SSH-2.0-World\r\n').listen(22),
    greeter('').listen(5432),
    slowReader.listen(7000),
    hung.listen(7001),
    crawler.listen(7002),
    proxy().listen(3128),
    socks.listen(1080),
    resolved.listen(RESOLVED),
  ].map((server) => once(server, 'listening')),
);
chmodSync(RESOLVED, 0o666);
hear('world', 'ready');
