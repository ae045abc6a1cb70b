// Where an agent's model and proxy are: the hosts, and the ports on this machine that it needs in a read-only mode.
import { hostname, networkInterfaces } from 'node:os';
import { noteProxy, noteUrls } from '../hosts/settings.ts';
import { foldHost, isAddress } from '../policy/host-names.ts';
import type { NamedHosts, Target } from '../policy/types.ts';
import { isAmong } from '../trust/names.ts';
import { hasFlag, parseArguments } from './arguments.ts';
import { type Document, select, valueAt } from './documents.ts';
import type { Common, Profile } from './schema.ts';

const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'ws:': 80, 'https:': 443, 'wss:': 443 };
const SOCKS = 1080;

function isThisMachine(host: string): boolean {
  if (/^(localhost\.?|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|::1?)$/.test(host)) return true;
  if (!/^[\d.]+$|:/.test(host)) return host === hostname().toLowerCase();
  return Object.values(networkInterfaces()).some((addresses) => addresses?.some(({ address }) => address === host));
}

/** Where a URL leads, as the policy judges a connection. */
export function addressOf(url: URL): Target {
  const host = foldHost(url.hostname) ?? url.hostname;
  const [port, local] = [Number(url.port) || (DEFAULT_PORTS[url.protocol] ?? SOCKS), isThisMachine(host)];
  if (isAddress(host)) return { address: host, port, local };
  return local ? { address: '127.0.0.1', port, local } : { host, address: '', port, local };
}

/** The port of a web or proxy address, if it is on this machine. The scheme may be left out before a port. */
export function localPortOf(address: unknown): number | undefined {
  if (typeof address !== 'string' || !/^((https?|wss?|socks\w*):\/\/\S+|[\w.[\]:]+:\d+\/?)$/i.test(address))
    return undefined;
  const whole = address.includes('://') ? address : `http://${address}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  return url && isThisMachine(url.hostname.replace(/^\[|\]$/g, '')) ? addressOf(url).port : undefined;
}

export interface PortSources {
  env: Record<string, string | undefined>;
  /** The wrapped command, which may hold `--base-url URL` or, behind `env`, `NAME=URL`. */
  argv: string[];
  settings: Document[];
}

/** The variables, options and settings that may name a model or a proxy, each with its value. */
function modelPlaces(profile: Profile, { models }: Common, { env, argv, settings }: PortSources): [string, string][] {
  const namesModel = (name: string) => {
    const upper = name.replace(/^--/, '').replaceAll('-', '_').toUpperCase();
    const isOwn = upper.startsWith(`${profile.name.toUpperCase()}_`);
    return (isOwn || isAmong(upper, models.variables)) && !isAmong(upper, models.not_variables);
  };
  const given = argv.map((word, at) => /^([^=]+)=(.*)$/s.exec(word)?.slice(1) ?? [argv[at - 1], word]);
  const keys = profile.settings?.flatMap(({ urls = [] }) => urls) ?? [];
  return [
    ...[...Object.entries(env), ...given].filter(([name = '', value]) => value?.includes(':') && namesModel(name)),
    ...settings
      .flatMap((document) => keys.flatMap((key) => select(document, key)))
      .map(({ keys, value }) => [keys.at(-1), value]),
  ].map(([name, value]) => [`${name}`, `${value}`]);
}

export function findLocalPorts(profile: Profile, common: Common, sources: PortSources): number[] {
  const ports = modelPlaces(profile, common, sources).flatMap(([, value]) => localPortOf(value) ?? []);
  const { argv, env, settings } = sources;
  const parsed = parseArguments(argv, profile);
  const isSet = ([key, value]: [string, unknown]) => settings.some((document) => valueAt(document, key) === value);
  const chosen = (profile.ports_when ?? [])
    .filter((one) => hasFlag(parsed, one.flags) || Object.entries(one.settings ?? {}).some(isSet))
    .map(({ port, variable = '' }) => Number(env[variable]) || port);
  return [...new Set([...(profile.ports ?? []), ...chosen, ...ports])];
}

export function noteModelHosts(hosts: NamedHosts, profile: Profile, common: Common, sources: PortSources): void {
  for (const [name, value] of modelPlaces(profile, common, sources)) {
    if (/proxy(url)?$/i.test(name)) noteProxy(hosts, value);
    else noteUrls(hosts, value);
  }
}
