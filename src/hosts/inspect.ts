// Sites share addresses, so what a client sends is held until each host that it names has been judged: TLS's server
// name, the target and Host of each HTTP request, and what a proxy is asked for. What can't be read for sure is an error.
import { setTimeout as sleep } from 'node:timers/promises';
import { joinHost } from '../policy/host-names.ts';
import type { Reader } from './reader.ts';

const MAX_HEAD = 128 << 10;
const LULL_MS = 200;
const [ALERT, HANDSHAKE, CLIENT_HELLO, SERVER_NAME] = [21, 22, 1, 0];
const [SOCKS, SOCKS_LOGIN, SOCKS_CONNECT] = [5, 1, 1];

export interface Inspection {
  client: Reader;
  /** Passes bytes on to the server. */
  send(bytes: Buffer): Promise<void>;
  /** Throws unless `HOST` or `HOST:PORT` is allowed. With a `tunnel` port, that is where the rest of the stream goes. */
  admit(host: string, how: { speaksHttp?: boolean; port?: number; tunnel?: boolean }): Promise<void>;
}

/** The part of `bytes` at `at` that starts with its own length, and where it ends. */
function field(bytes: Buffer, at: number, lengthSize: number): [Buffer, number] {
  const end = at + lengthSize + bytes.readUIntBE(at, lengthSize);
  if (end > bytes.length) throw new Error('a TLS field runs past its end');
  return [bytes.subarray(at + lengthSize, end), end];
}

function* serverNames(hello: Buffer): Iterable<string> {
  // After the version and the random bytes: the session, the ciphers and the compressions.
  const start = [1, 2, 1].reduce((at, lengthSize) => field(hello, at, lengthSize)[1], 34);
  const [extensions] = start < hello.length ? field(hello, start, 2) : [Buffer.alloc(0)];
  for (let at = 0; at < extensions.length; ) {
    const [content, end] = field(extensions, at + 2, 2);
    for (let inner = 2; extensions.readUInt16BE(at) === SERVER_NAME && inner < content.length; ) {
      const [name, next] = field(content, inner + 1, 2);
      yield name.toString('latin1');
      inner = next;
    }
    at = end;
  }
}

async function passHello({ client, send, admit }: Inspection): Promise<void> {
  const records: Buffer[] = [];
  let message = Buffer.alloc(0);
  while (message.length < 4 || message.length < 4 + message.readUIntBE(1, 3)) {
    const record = await client.take(5 + (await client.peek(5)).readUInt16BE(3));
    if (record[0] !== HANDSHAKE || record.length === 5 || message.length > MAX_HEAD) throw new Error('no TLS hello');
    records.push(record);
    message = Buffer.concat([message, record.subarray(5)]);
  }
  if (message[0] !== CLIENT_HELLO) throw new Error('no TLS hello');
  for (const name of serverNames(field(message, 1, 3)[0])) await admit(name, {});
  await send(Buffer.concat(records));
}

async function passBytes({ client, send }: Inspection, length: number): Promise<void> {
  for (let left = length; left > 0; ) {
    await client.peek(1);
    const part = await client.take(Math.min(left, client.held.length));
    left -= part.length;
    await send(part);
  }
}

async function passChunks(inspection: Inspection): Promise<void> {
  const passLine = async (form: RegExp): Promise<string> => {
    const line = await inspection.client.takeThrough('\n', MAX_HEAD);
    if (!form.test(line.toString('latin1'))) throw new Error('a malformed HTTP chunk');
    await inspection.send(line);
    return line.toString('latin1');
  };
  for (;;) {
    const size = Number.parseInt(await passLine(/^[\da-f]{1,12}(;.*)?\r\n$/i), 16);
    if (size === 0) break;
    await passBytes(inspection, size);
    await passLine(/^\r\n$/);
  }
  while ((await passLine(/^([\w-]+:.*)?\r\n$/)) !== '\r\n');
}

/** Returns whether it asked for a tunnel. */
async function passRequest(inspection: Inspection): Promise<boolean> {
  const { client, send, admit } = inspection;
  const lines: string[] = [];
  for (let size = 0; !/^\r?\n$/.test(lines.at(-1) ?? ''); size += lines.at(-1)?.length ?? 0)
    lines.push((await client.takeThrough('\n', MAX_HEAD - size)).toString('latin1'));
  const [, method, target = ''] = /^(\S+) (\S+) HTTP\/1\.[01]\r?\n$/.exec(lines[0] ?? '') ?? [];
  const headers = lines.slice(1, -1).map((line) => /^([!-9;-~]+):(.*)\r?\n$/.exec(line));
  if (!method || headers.includes(null)) throw new Error('a malformed HTTP request');
  const valuesOf = (name: string): string[] =>
    headers.flatMap((header) => (header?.[1]?.toLowerCase() === name ? (header[2] ?? '').trim() : []));

  const tunnel = method.toUpperCase() === 'CONNECT';
  const [, scheme, authority = ''] = /^(\w+):\/\/([^/?]*)/.exec(target) ?? [];
  const port = scheme && (/^(https|wss)$/i.test(scheme) ? 443 : 80);
  const how = { speaksHttp: true, port: port || undefined };
  if (tunnel) await admit(target, { speaksHttp: true, port: 443, tunnel });
  else if (scheme || !/^[/*]/.test(target)) await admit(authority, how);
  for (const host of valuesOf('host')) await admit(host, how);

  const [length = '0', ...others] = valuesOf('content-length');
  const coding = valuesOf('transfer-encoding').join().toLowerCase();
  if (others.length > 0 || !/^\d{1,15}$/.test(length) || (coding && (coding !== 'chunked' || length !== '0')))
    throw new Error('an HTTP request of unclear length');
  await send(Buffer.from(lines.join(''), 'latin1'));
  await (coding ? passChunks(inspection) : passBytes(inspection, Number(length)));
  return tunnel;
}

async function passSocks({ client, send, admit }: Inspection): Promise<void> {
  const byteAt = async (at: number): Promise<number> => (await client.peek(at + 1)).readUInt8(at);
  await send(await client.take(2 + (await byteAt(1))));
  if ((await byteAt(0)) === SOCKS_LOGIN) {
    const password = 2 + (await byteAt(1));
    await send(await client.take(password + 1 + (await byteAt(password))));
  }
  if ((await byteAt(0)) !== SOCKS || (await byteAt(1)) !== SOCKS_CONNECT) throw new Error('no SOCKS connection');
  const kind = await byteAt(3);
  const request = await client.take(6 + (kind === 1 ? 4 : kind === 4 ? 16 : 1 + (await byteAt(4))));
  const bytes = request.subarray(4, -2);
  const asIpv6 = (): string => bytes.toString('hex').replace(/.{4}(?!$)/g, '$&:');
  const host = kind === 1 ? bytes.join('.') : kind === 4 ? asIpv6() : bytes.toString('latin1', 1);
  await admit(joinHost(host, request.readUInt16BE(request.length - 2)), { tunnel: true });
  await send(request);
}

/** As much as a lenient server takes for a method. */
const METHOD = /^[ \t]*[\w!#-'*+.^`|~-]+/.source;
const UNFINISHED_LINE = new RegExp(`^[ \\t]+$|${METHOD}([ \\t][^\\n\\0]*)?$`);
const REQUEST_LINE = new RegExp(`${METHOD}[ \\t][^\\n]*HTTP/1`, 'i');

/** Whether a request of HTTP/1 comes next. It waits while what has come could be the start of one. */
async function isRequestNext(client: Reader, onLull?: (held: Buffer) => Promise<void>): Promise<boolean> {
  const start = (): string => client.held.toString('latin1', 0, MAX_HEAD);
  while (UNFINISHED_LINE.test(start())) {
    const { held } = client;
    if (held.length >= MAX_HEAD) return true;
    const more = client.more();
    if (onLull && (await Promise.race([more, sleep(LULL_MS, 'lull', { ref: false })])) === 'lull') await onLull(held);
    if (!(await more)) break;
  }
  return REQUEST_LINE.test(start());
}

/** Some servers skip an alert that comes before the hello. */
async function isRecordNext(client: Reader): Promise<boolean> {
  const [type] = client.held;
  if ((type !== HANDSHAKE && type !== ALERT) || (await client.peek(2))[1] !== 3) return false;
  return type === HANDSHAKE || (await client.peek(5)).readUInt16BE(3) === 2;
}

/** Resolves once the rest of the stream names no more hosts. A proxy is sent nothing else before its tunnel. */
export async function inspect(given: Inspection, isProxy: boolean): Promise<void> {
  const { client } = given;
  // A client may wait for the reply to a bare word, as a Java debugger does. No web server acts on an unfinished line,
  // so that goes ahead, and stays held to be judged with its end.
  let ahead = 0;
  async function sendAhead(held: Buffer): Promise<void> {
    await given.send(held.subarray(ahead));
    ahead = held.length;
  }
  function send(bytes: Buffer): Promise<void> {
    const rest = bytes.subarray(ahead);
    ahead = 0;
    return given.send(rest);
  }
  const inspection = { ...given, send };
  for (let needsTunnel = isProxy; await client.hasMore(); ) {
    const [first] = client.held;
    // Servers skip empty lines before a request.
    if (first === 10 || first === 13) await send(await client.take(1));
    else if (await isRequestNext(client, isProxy ? undefined : sendAhead))
      needsTunnel = !(await passRequest(inspection)) && needsTunnel;
    else if (needsTunnel) {
      if (first !== SOCKS) throw new Error('not a request to a proxy');
      await passSocks(inspection);
      needsTunnel = false;
    } else return (await isRecordNext(client)) ? passHello(inspection) : void (await client.take(ahead));
  }
}
