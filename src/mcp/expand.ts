// A configured server, and the variables in it. They stay unexpanded until the process that needs their values.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { readRegularFile } from '../agents/documents.ts';
import type { Endpoint } from './http.ts';

export interface Syntax {
  /** A regular expression with the groups `name` or `bare`, `fallback`, and `file`. */
  variables?: string;
  unset_is_empty?: boolean;
}

export type Environment = Record<string, string | undefined>;

export interface ConfiguredServer {
  name: string;
  /** One of the two. */
  argv?: string[];
  url?: string;
  env: Record<string, string>;
  headers: Record<string, string>;
  /** Headers whose value is a variable's, after a prefix. */
  headerVariables: { header: string; variable: string; prefix: string }[];
  /** Variables that the agent itself would have set. */
  defines: Record<string, string>;
  syntax: Syntax;
  /** Where a relative file name starts. */
  folder: string;
}

export function expand(text: string, server: ConfiguredServer, env: Environment): string {
  const { variables, unset_is_empty } = server.syntax;
  if (!variables) return text;
  return text.replace(new RegExp(variables, 'g'), (whole, ...rest) => {
    const { name, bare, fallback, file } = rest.at(-1) as Environment;
    const path = file && resolve(server.folder, file.replace(/^~(?=\/)/, homedir()));
    if (path) return readRegularFile(path)?.toString().trim() ?? whole;
    const key = name ?? bare ?? '';
    const value = [server.defines[key], env[key], fallback].find((found) => typeof found === 'string');
    return value ?? (unset_is_empty ? '' : whole);
  });
}

export function expandAll(values: Record<string, string>, server: ConfiguredServer, env: Environment) {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, expand(value, server, env)]));
}

export function endpointOf(server: ConfiguredServer, env: Environment): Endpoint {
  const headers = expandAll(server.headers, server, env);
  for (const { header, variable, prefix } of server.headerVariables) {
    if (env[variable]) headers[header] = prefix + env[variable];
  }
  return { url: expand(server.url ?? '', server, env), headers };
}

/** Whether the agent could have made `actual` from the configured text. Its variables may be unknown here. */
function couldBe(actual: string | undefined, text: string, { syntax }: ConfiguredServer): boolean {
  const fixed = (syntax.variables ? text.replace(new RegExp(syntax.variables, 'g'), '\0') : text).split('\0');
  if (actual === undefined || fixed.length === 1) return actual === text;
  let position = 0;
  const inOrder = fixed.every((part) => {
    position = actual.indexOf(part, position) + part.length;
    return position >= part.length;
  });
  return inOrder && actual.startsWith(fixed[0] as string) && actual.endsWith(fixed.at(-1) as string);
}

export type Sighting = { argv: string[]; env: Environment } | { url: string; headers: Environment };

/** The name of a server that the agent started itself. Servers that can't be told apart share a name, `a+b`. */
export function nameOf(seen: Sighting, servers: ConfiguredServer[], env: Environment): string | undefined {
  const words = 'argv' in seen ? seen.argv : [seen.url];
  const configured = (server: ConfiguredServer): string[] =>
    ('argv' in seen ? server.argv : server.url === undefined ? [] : [server.url]) ?? [];
  const score = (server: ConfiguredServer): number => {
    const settings = Object.entries('argv' in seen ? server.env : server.headers);
    const pairs = [
      ...configured(server).map((text, index) => [words[index], text]),
      ...settings.map(([key, text]) => ['argv' in seen ? seen.env[key] : seen.headers[key.toLowerCase()], text]),
    ];
    return pairs.reduce((sum, [actual, text = '']) => sum + (actual === expand(text, server, env) ? 1 : -1), 0);
  };
  const fits = (actual: string | undefined, text: string, server: ConfiguredServer): boolean =>
    couldBe(actual, text, server) || ('url' in seen && URL.canParse(text) && new URL(text).href === actual);
  const candidates = servers.filter(
    (server) =>
      configured(server).length === words.length &&
      configured(server).every((text, index) => fits(words[index], text, server)),
  );
  const best = Math.max(...candidates.map(score));
  return candidates.flatMap((server) => (score(server) === best ? server.name : [])).join('+') || undefined;
}
