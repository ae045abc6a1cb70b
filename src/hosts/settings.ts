// The hosts that the user's own settings name at the start. Of a workspace only git's config counts: a run can write the rest.
import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import sources from '../../rules/host-settings.json';
import { foldHost, isOwnAddress, joinHost } from '../policy/host-names.ts';
import { isWithin } from '../policy/paths.ts';
import { expandPath, fixedPartOf } from '../policy/rule-paths.ts';
import type { NamedHosts, Places } from '../policy/types.ts';
import { statusOf, wayTo } from '../runtime/real-place.ts';
import { readWholeFile } from '../runtime/regular-file.ts';
import { isAmong } from '../trust/names.ts';

const MAX_FILE_BYTES = 4 << 20;
const MAX_INCLUDED_FILES = 256;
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

/** Its own program reports a file that can't be read, and its hosts are asked about. */
function linesOf(path: string): string[] {
  try {
    return statusOf(path) ? new TextDecoder().decode(readWholeFile(path, MAX_FILE_BYTES)).split(/\r?\n/) : [];
  } catch {
    return [];
  }
}

/** What the pattern's groups hold: one word or a list, perhaps in quotes. */
function wordsOf(lines: string[], pattern: string): string[] {
  const expression = new RegExp(pattern, 'gim');
  const values = lines.flatMap((line) => [...line.matchAll(expression)].map((found) => found.slice(1).find(Boolean)));
  return values.flatMap((value) => value?.match(/[^\s,"']+/g) ?? []);
}

function noteLines(hosts: NamedHosts, lines: string[], pattern: string): void {
  const proxyLine = new RegExp(sources.proxyLine, 'i');
  for (const proxy of wordsOf(lines, sources.proxyLine)) noteProxy(hosts, proxy);
  const others = lines.filter((line) => !proxyLine.test(line));
  for (const word of wordsOf(others, pattern)) noteHost(hosts, word);
}

/** The files that a path with wildcards in its last part stands for. */
function filesAt(path: string): string[] {
  if (!/[*?[]/.test(basename(path))) return [path];
  const [folder, globs] = [dirname(path), [basename(path)]];
  try {
    return readdirSync(folder).flatMap((name) => (isAmong(name, globs) ? join(folder, name) : []));
  } catch {
    return [];
  }
}

export function findNamedHosts(places: Pick<Places, 'workspace' | 'home' | 'variables' | 'gitFolders'>): NamedHosts {
  const hosts: NamedHosts = { named: [], proxies: [] };
  for (const [name, value = ''] of Object.entries(places.variables)) noteVariable(hosts, name, value);
  const isOutside = (file: string): boolean =>
    !wayTo(file).entries.some(({ path }) => isWithin(path, places.workspace));
  for (const { line, include, paths } of [...sources.files, sources.git]) {
    // KUBECONFIG is a list.
    const files = new Set(paths.flatMap((path) => fixedPartOf(expandPath(path, places) ?? '').split(':')));
    for (const file of files) {
      const lines = linesOf(file);
      noteLines(hosts, lines, line);
      const included = (include ? wordsOf([lines.join('\n')], include) : []).flatMap((word) =>
        filesAt(word.startsWith('~/') ? join(places.home, word.slice(2)) : resolve(dirname(file), word)),
      );
      for (const one of included) if (files.size < MAX_INCLUDED_FILES && isOutside(one)) files.add(one);
    }
  }
  for (const folder of places.gitFolders) noteLines(hosts, linesOf(`${folder}/config`), sources.git.line);
  return hosts;
}
