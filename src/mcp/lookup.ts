// Looks things up in an agent's configuration files, as its adapter describes them.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type Arguments, hasFlag, valuesOf } from '../agents/arguments.ts';
import { readDocument } from '../agents/documents.ts';
import { expandPath, fixedPartOf, type PathContext } from '../policy/rule-paths.ts';
import type { Adapter, Condition, KeyPath, Lookup } from './adapter.ts';

/** The values that each `{name}` may stand for. */
export type Bindings = Record<string, string[]>;

export interface Found {
  value: unknown;
  bindings: Bindings;
}

export interface Situation extends PathContext {
  /** What the user typed after the agent's name. */
  arguments: Arguments;
  cwd: string;
  /** The main checkout, when the workspace is a linked worktree. */
  repository?: string;
  headless: boolean;
}

const PLACEHOLDER = /(?<!\$)\{(\w+)\}/;

/** Every text that a template can stand for. An unknown name stays as it is. */
export function spell(template: string, bindings: Bindings): string[] {
  return template
    .split(PLACEHOLDER)
    .map((part, index) => (index % 2 ? (bindings[part] ?? [`{${part}}`]) : [part]))
    .reduce((texts, parts) => texts.flatMap((text) => parts.map((part) => text + part)), ['']);
}

function matchKey(pattern: string, key: string, bindings: Bindings): Bindings | undefined {
  const names = pattern.split(PLACEHOLDER).filter((_, index) => index % 2);
  if (names.every((name) => name in bindings)) return spell(pattern, bindings).includes(key) ? bindings : undefined;
  const values = new RegExp(`^${pattern.replace(/\{\w+\}/g, '(.+)')}$`, 's').exec(key)?.slice(1);
  const captured = names.flatMap((name, index) => (name === 'any' ? [] : [[name, [values?.[index]]]]));
  return values && { ...bindings, ...Object.fromEntries(captured) };
}

export function query(value: unknown, [pattern, ...rest]: KeyPath, bindings: Bindings): Found[] {
  if (pattern === undefined) return value === undefined ? [] : [{ value, bindings }];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    const next = matchKey(pattern, key, bindings);
    return next ? query(inner, rest, next) : [];
  });
}

export function optionValues(given: Arguments, options: string[]): string[] {
  return options.flatMap((option) => valuesOf(given, option));
}

function ancestors(folder: string): string[] {
  return folder === '/' ? ['/'] : [...ancestors(dirname(folder)), folder];
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch {
    return [];
  }
}

export interface Reader {
  /** `{cwd}`, `{project}`, `{folder}` (from the project's top down to cwd), `{outer}` (those before), `{above}` (both). */
  places: Bindings;
  documents(names: string[], bindings: Bindings): { path: string; document: unknown }[];
  find(lookup: Lookup, bindings?: Bindings): Found[];
  holds(fact: string, bindings?: Bindings): boolean;
}

/** Reads each file at most once. */
export function createReader(adapter: Adapter, situation: Situation): Reader {
  const { cwd, workspace, repository, variables } = situation;
  const above = ancestors(cwd);
  const folder = above.slice(above.includes(workspace) ? above.indexOf(workspace) : -1);
  const places = {
    cwd: [cwd],
    above,
    folder,
    outer: above.slice(0, -folder.length),
    project: [repository ?? [], folder[0] as string, cwd].flat(),
  };
  const cache = new Map<string, unknown>();

  function pathsOf(template: string, bindings: Bindings): string[] {
    const split = template.search(PLACEHOLDER);
    const [head, tail] = split < 0 ? [template, ''] : [template.slice(0, split), template.slice(split)];
    const glob = head && expandPath(`${head}.`, { ...situation, workspace: cwd });
    if (glob === undefined) return [];
    const start = head && `${fixedPartOf(glob).replace(/\.$/, '')}${head.endsWith('/') ? '/' : ''}`;
    return spell(tail, bindings).flatMap((rest) => {
      const [before = '', after] = (start + rest).split('{any}');
      return after === undefined ? resolve(before) : entriesOf(before).map((entry) => join(before, entry + after));
    });
  }

  const filesOf = (names: string[], bindings: Bindings): string[] =>
    names.flatMap((name) => adapter.files[name] ?? []).flatMap((template) => pathsOf(template, bindings));

  function isMet(condition: Condition, bindings: Bindings): boolean {
    if ('headless' in condition) return situation.headless;
    if ('exists' in condition) return filesOf(condition.exists, bindings).some(existsSync);
    if ('unreadable' in condition) {
      return reader
        .documents(condition.unreadable, bindings)
        .some(({ path, document }) => !document && existsSync(path));
    }
    if ('variable' in condition) return condition.variable.some((name) => /^(1|true)$/i.test(variables[name] ?? ''));
    if ('argument' in condition) {
      const { argument, lacks } = condition;
      if (lacks === undefined) return hasFlag(situation.arguments, argument);
      return optionValues(situation.arguments, argument).some((value) => !value.includes(lacks));
    }
    const { is } = condition;
    const wanted: unknown[] = typeof is === 'string' ? spell(is, bindings) : [is];
    return reader.find(condition, bindings).some(({ value }) => is === undefined || wanted.includes(value));
  }

  const reader: Reader = {
    places,
    documents: (names, bindings) =>
      filesOf(names, bindings).map((path) => {
        if (!cache.has(path)) cache.set(path, readDocument(path));
        return { path, document: cache.get(path) };
      }),
    find: (lookup, bindings = places) =>
      reader.documents(lookup.in, bindings).flatMap(({ document }) => query(document, lookup.at, bindings)),
    holds: (fact, bindings = places) => adapter.facts[fact]?.some((condition) => isMet(condition, bindings)) ?? false,
  };
  return reader;
}
