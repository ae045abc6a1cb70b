// The ports on this machine that an agent needs in a read-only mode: its model's, its proxy's and the resolver's.
import { hostname, networkInterfaces } from 'node:os';
import { isAmong } from '../trust/names.ts';
import { hasFlag, parseArguments } from './arguments.ts';
import { type Document, select, valueAt } from './documents.ts';
import type { Common, Profile } from './schema.ts';

const RESOLVER = 53;
const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'ws:': 80, 'https:': 443, 'wss:': 443 };
const SOCKS = 1080;

function isThisMachine(host: string): boolean {
  if (/^(localhost\.?|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|::1?)$/.test(host)) return true;
  if (!/^[\d.]+$|:/.test(host)) return host === hostname().toLowerCase();
  return Object.values(networkInterfaces()).some((addresses) => addresses?.some(({ address }) => address === host));
}

/** Where a URL leads, as the policy judges a connection. A name other than this machine's stays a name. */
export function addressOf(url: URL): { address: string; port: number; local: boolean } {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const local = isThisMachine(host);
  const address = local && /[^\d.]/.test(host) && !host.includes(':') ? '127.0.0.1' : host;
  return { address, port: Number(url.port) || (DEFAULT_PORTS[url.protocol] ?? SOCKS), local };
}

/** The port of a web or proxy address, if it is on this machine. The scheme may be left out before a port. */
export function localPortOf(address: unknown): number | undefined {
  if (typeof address !== 'string' || !/^((https?|wss?|socks\w*):\/\/\S+|[\w.[\]:]+:\d+\/?)$/i.test(address))
    return undefined;
  const whole = address.includes('://') ? address : `http://${address}`;
  const target = URL.canParse(whole) ? addressOf(new URL(whole)) : undefined;
  return target?.local ? target.port : undefined;
}

export interface PortSources {
  env: Record<string, string | undefined>;
  /** The wrapped command, which may hold `--base-url URL` or, behind `env`, `NAME=URL`. */
  argv: string[];
  settings: Document[];
}

export function findLocalPorts(profile: Profile, { models }: Common, { env, argv, settings }: PortSources): number[] {
  const namesModel = (name: string) => {
    const upper = name.replace(/^--/, '').replaceAll('-', '_').toUpperCase();
    const isOwn = upper.startsWith(`${profile.name.toUpperCase()}_`);
    return (isOwn || isAmong(upper, models.variables)) && !isAmong(upper, models.not_variables);
  };
  const given = argv.map((word, at) => /^([^=]+)=(.*)$/s.exec(word)?.slice(1) ?? [argv[at - 1], word]);
  const keys = profile.settings?.flatMap(({ urls = [] }) => urls) ?? [];
  const parsed = parseArguments(argv, profile);
  const isSet = ([key, value]: [string, unknown]) => settings.some((document) => valueAt(document, key) === value);
  const ports = [
    ...(profile.ports_when ?? [])
      .filter((one) => hasFlag(parsed, one.flags) || Object.entries(one.settings ?? {}).some(isSet))
      .map(({ port, variable = '' }) => Number(env[variable]) || port),
    ...[...Object.entries(env), ...given].map(([name = '', value]) => {
      const port = localPortOf(value);
      return port !== undefined && namesModel(name) ? port : undefined;
    }),
    ...settings
      .flatMap((document) => keys.flatMap((key) => select(document, key)))
      .map(({ value }) => localPortOf(value)),
  ];
  return [...new Set([RESOLVER, ...(profile.ports ?? []), ...ports.filter((port) => port !== undefined)])];
}
