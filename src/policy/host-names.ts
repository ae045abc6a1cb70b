// Hosts as rules, settings and requests spell them, and the kinds of address.
import type { Target } from './types.ts';

const MAX_NAME = 253;
const NAME = /^[a-z\d_-]{1,63}(\.[a-z\d_-]{1,63})*$/;
const PRIVATE_V4 =
  /^(0|10|127|169\.254|172\.(1[6-9]|2\d|3[01])|192\.168|192\.0\.0|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7])|22[4-9]|2[3-5]\d)\./;

export const isAddress = (host: string): boolean => /^[\d.]+$|:/.test(host);
export const isLoopback = (address: string): boolean => address.startsWith('127.') || address === '::1';
/** A connection to one of these stays on the machine, whatever its interfaces are. */
export const isOwnAddress = (address: string): boolean =>
  isLoopback(address) || address.startsWith('0.') || address === '::';

/** The IPv4 address that an IPv6 one carries after that prefix, or else the address itself. */
function unwrap(address: string, prefix: string): string {
  const groups = address.startsWith(prefix) ? address.slice(prefix.length).split(':') : [];
  if (groups.length !== 2) return address;
  return groups.flatMap((group) => [Number.parseInt(group, 16) >> 8, Number.parseInt(group, 16) & 255]).join('.');
}

const behindNat64 = (address: string): string => unwrap(address, '64:ff9b::');

export const isLinkLocal = (address: string): boolean => /^(169\.254\.|fe[89ab][\da-f]:)/.test(behindNat64(address));

export function isPublic(address: string): boolean {
  const plain = behindNat64(address);
  return plain.includes(':') ? /^(?!2002:|2001:0?:)[23][\da-f]{3}:/.test(plain) : !PRIVATE_V4.test(plain);
}

/** The one spelling of a name or an address: lower case, ASCII, no final dot. Undefined for what is neither. */
export function foldHost(text: string): string | undefined {
  const url = `http://${text.includes(':') && !text.startsWith('[') ? `[${text}]` : text}`;
  if (/[\s/\\@?#%]|\]./.test(text) || !URL.canParse(url)) return undefined;
  const host = new URL(url).hostname.replace(/\.$/, '');
  if (host.startsWith('[')) return unwrap(host.slice(1, -1), '::ffff:');
  return host.length <= MAX_NAME && NAME.test(host) ? host : undefined;
}

export function joinHost(host: string, port?: number): string {
  return port ? `${host.includes(':') ? `[${host}]` : host}:${port}` : host;
}

function splitPort(text: string): [host: string, port: number | undefined] {
  const [, host = text, port] = /^(\[.*\]|[^:]*):(\d{1,5})$/.exec(text) ?? [];
  return [host, port === undefined ? undefined : Number(port)];
}

/** A `host` rule's entry in the spelling that `keysOf` gives. Undefined for what is none. */
export function hostPattern(text: string): string | undefined {
  const [given, port] = splitPort(text.replace(/:\*$/, ''));
  if (port === 0 || (port ?? 0) > 65535) return undefined;
  if (given === '*') return joinHost(given, port);
  const wildcard = given.startsWith('*.') ? '*.' : '';
  const host = foldHost(given.slice(wildcard.length));
  return host === undefined || (wildcard && isAddress(host)) ? undefined : joinHost(wildcard + host, port);
}

/** A folded host as the target of a request. A name has no address yet. */
export function targetAt(host: string, port: number): Target {
  if (isAddress(host)) return { address: host, port, local: isOwnAddress(host) };
  const local = /(^|\.)localhost$/.test(host);
  return { host, address: local ? '127.0.0.1' : '', port, local };
}

/** The same for `HOST` or `HOST:PORT` in any spelling. */
export function parseTarget(text: string, defaultPort: number): Target | undefined {
  const [given, port = defaultPort] = splitPort(text);
  const host = foldHost(given);
  return host === undefined || port > 65535 ? undefined : targetAt(host, port);
}

/** Every pattern that matches a target. */
export function keysOf({ host, address, port }: Target): string[] {
  const labels = host?.split('.') ?? [];
  const names = [
    ...labels.map((_, at) => (at === 0 ? '' : '*.') + labels.slice(at).join('.')),
    ...(address ? [address] : []),
    ...(isOwnAddress(address) ? ['localhost'] : []),
    '*',
  ];
  return names.flatMap((name) => [name, joinHost(name, port)]);
}
