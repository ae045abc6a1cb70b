// The hosts that the user's own settings name at the start. Of a workspace only git's config counts: a run can write the rest.
import sources from '../../rules/host-settings.json';
import { foldHost, isOwnAddress, joinHost } from '../policy/host-names.ts';
import { expandPath, fixedPartOf } from '../policy/rule-paths.ts';
import type { NamedHosts, Places } from '../policy/types.ts';
import { statusOf } from '../runtime/real-place.ts';
import { readWholeFile } from '../runtime/regular-file.ts';
import { isAmong } from '../trust/names.ts';

const MAX_FILE_BYTES = 4 << 20;
const PROXY_PORTS: Record<string, number> = { http: 80, socks5: 1080, socks5h: 1080 };

function partsOf(text: string): { scheme?: string; host?: string; port?: string } {
  const [, scheme, host, port] = /^(?:([\w+:.-]+):\/\/)?(?:[^/]*@)?(\[.*?\]|[^/:?#]+)(?::(\d+))?/.exec(text) ?? [];
  return { scheme: scheme?.toLowerCase(), host: host && foldHost(host), port };
}

function noteHost(hosts: NamedHosts, text: string): void {
  const { host } = partsOf(text);
  if (host && !hosts.named.includes(host)) hosts.named.push(host);
}

export function noteUrls(hosts: NamedHosts, text: string): void {
  for (const [url] of text.matchAll(/\b[a-z][a-z\d+]{1,20}:\/\/[^\s"',]+/gi)) noteHost(hosts, url);
}

/** One that is spoken to in TLS or SOCKS4 hides where it is asked to go, so it is a host like any other. */
export function noteProxy(hosts: NamedHosts, text: string): void {
  const { scheme = 'http', host, port } = partsOf(text);
  if (!host || !PROXY_PORTS[scheme]) return;
  // With no port, curl takes 1080 and others 80.
  for (const one of port ? [Number(port)] : [80, 1080])
    hosts.proxies.push(joinHost(isOwnAddress(host) ? 'localhost' : host, one));
}

export function noteVariable(hosts: NamedHosts, name: string, value: string): void {
  const upper = name.toUpperCase();
  if (isAmong(upper, sources.proxyVariables)) noteProxy(hosts, value);
  else if (isAmong(upper, sources.variables)) for (const word of value.split(/[\s,|]+/)) noteHost(hosts, word);
}

function noteFile(hosts: NamedHosts, path: string, line: string): void {
  let text: string;
  try {
    if (!statusOf(path)) return;
    text = new TextDecoder().decode(readWholeFile(path, MAX_FILE_BYTES));
  } catch {
    // Its own program reports it, and its hosts are asked about.
    return;
  }
  const [proxyLine, hostLine] = [new RegExp(sources.proxyLine, 'i'), new RegExp(line, 'gi')];
  for (const one of text.split(/\r?\n/)) {
    const proxy = proxyLine.exec(one)?.[1];
    if (proxy) noteProxy(hosts, proxy);
    else for (const [, ...groups] of one.matchAll(hostLine)) noteHost(hosts, groups.find(Boolean) ?? '');
  }
}

export function findNamedHosts(places: Pick<Places, 'workspace' | 'home' | 'variables' | 'gitFolders'>): NamedHosts {
  const hosts: NamedHosts = { named: [], proxies: [] };
  for (const [name, value = ''] of Object.entries(places.variables)) noteVariable(hosts, name, value);
  for (const { line, paths } of [...sources.files, { line: sources.gitLine, paths: sources.gitFiles }]) {
    // KUBECONFIG is a list.
    const files = paths.flatMap((path) => fixedPartOf(expandPath(path, places) ?? '').split(':'));
    for (const file of files) noteFile(hosts, file, line);
  }
  for (const folder of places.gitFolders) noteFile(hosts, `${folder}/config`, sources.gitLine);
  return hosts;
}
