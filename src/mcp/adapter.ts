// The shape of the files in rules/mcp: what planguard knows of one agent's MCP configuration.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Document } from '../agents/documents.ts';
import { lazy } from '../policy/lazy.ts';
import { packageFolder } from '../runtime/folders.ts';
import type { Syntax } from './expand.ts';

/** Keys to follow. `{x}` stands for a known value, or else matches any key and remembers it as `x`. */
export type KeyPath = string[];

export interface Lookup {
  /** Names in `files`. */
  in: string[];
  at: KeyPath;
}

export type Condition =
  | (Lookup & { is?: string | boolean })
  | { exists: string[] }
  | { unreadable: string[] }
  | { argument: string[]; lacks?: string }
  | { variable: string[] }
  | { headless: true };

export interface Source {
  /** Reads the source once for each value found. */
  each?: (Lookup | { argument: string[] }) & { as: string };
  in?: string[];
  /** Options whose values are documents or their files. */
  argument?: string[];
  variable?: string;
  /** An option that takes KEY=VALUE. */
  pairs?: string;
  at: KeyPath[];
  name?: string;
  /** Facts: one of each list must hold, and none of `unless`. */
  when?: string[][];
  unless?: string[];
  /** Paths that the agent gives these servers as variables. */
  defines?: Record<string, string>;
}

export interface Adapter extends Syntax {
  /** A later source's entry is merged into an earlier one of the same name, and so is planguard's. */
  merges?: boolean;
  private_variables?: string;
  reading_tools?: string[];
  folder_argument?: string[];
  folder_operand?: boolean;
  preload?: boolean;
  files: Record<string, string[]>;
  fields: {
    command: string;
    url: string[];
    headers: string;
    arguments?: string;
    env?: string;
    header_variables?: string;
    token_variable?: string;
    enabled?: string;
    keep?: string[];
  };
  /** A fact holds when any of its conditions does. */
  facts: Record<string, Condition[]>;
  source: Source[];
  replace?: {
    carrier: string;
    at: string;
    entry: Document;
    off?: Document;
    tools: Document;
    http_suffix?: string;
    passed_variables?: string;
  };
  hook?: { tool: string; unsafe_characters: string; token: Lookup & { url: string; token: string } };
  /** An editor's server: where its lock files lie, and its only tools that count as reading. */
  ide?: { server: string; locks: string; port_variable: string; reading_tools: string[] };
  without_hooks?: { arguments?: string[]; settings?: Document };
  plugin?: { settings: Document };
}

export interface ServerNeeds {
  cache: Record<string, string>;
  loaders: string[];
  grant: { needed_by: string; words: string[]; sockets?: string[]; writes?: string[] }[];
}

const compiled = lazy((): { servers: ServerNeeds; adapters: Record<string, Adapter> } =>
  JSON.parse(readFileSync(join(packageFolder, 'dist/mcp.json'), 'utf8')),
);

export function loadAdapter(profile: string): Adapter | undefined {
  return Object.hasOwn(compiled().adapters, profile) ? compiled().adapters[profile] : undefined;
}

export function agentsWithoutPreload(): string[] {
  return Object.entries(compiled().adapters).flatMap(([name, { preload }]) => (preload ? [] : name));
}

export function loadServerNeeds(): ServerNeeds {
  return compiled().servers;
}
