// The `permissions` of Claude Code's settings.json.
import { basename, dirname } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { isOption } from '../../policy/arguments.ts';
import { escapeGlob } from '../../policy/globs.ts';
import { hostPattern } from '../../policy/host-names.ts';
import type { Decision } from '../../policy/types.ts';
import type { RuleDraft } from '../format.ts';
import { fileFailure } from '../text-file.ts';
import { splitWords } from '../words.ts';
import { claudePath } from './claude-path.ts';
import { carry, type Imported } from './imported.ts';

type Carried = Omit<RuleDraft, 'effect'> | string;

const LISTS: Record<string, Decision> = { deny: 'deny', ask: 'prompt', allow: 'allow' };
const WRITING_TOOLS = ['Edit', 'Write', 'MultiEdit', 'NotebookEdit'];

const keepStars = (text: string): string => text.split('*').map(escapeGlob).join('*');

function commandRule(pattern: string, decision: Decision): Carried {
  const prefix = pattern.replace(/(:|\s+)\*$/, '');
  const words = splitWords(prefix);
  if (typeof words === 'string' || /[$`\\]/.test(prefix))
    return 'it has shell syntax, and a rule sees one real command';
  if (/^(-|\w+=)/.test(words[0] as string)) return 'it does not start with a program';
  const globs = words.map(keepStars);
  const firstStar = words.findIndex((word) => word.includes('*'));
  const starIsLast = firstStar < 0 || (firstStar === words.length - 1 && prefix.indexOf('*') === prefix.length - 1);
  if (starIsLast || decision === 'allow') return { commands: [globs], exact: !pattern.endsWith('*') || undefined };
  // There a star spans words. Here only the options of a deny or prompt rule match at any place.
  const [lead, rest] = [globs.slice(0, firstStar), globs.slice(firstStar).filter((word) => word !== '*')];
  const options = rest.map((word) => word.replace(/^\*(?=-)/, ''));
  return lead.length > 0 && options.every(isOption)
    ? { commands: [[...lead, ...options]] }
    : 'a * in it spans several words';
}

function writeRule(pattern: string, decision: Decision, isUserWide: boolean): Carried {
  if (pattern.startsWith('!')) return 'it is a negation';
  if (/^\/(?!\/)/.test(pattern) && isUserWide && decision === 'allow')
    return 'its path starts at a project, and this file has none';
  return { writes: [claudePath(pattern)] };
}

function ruleOf(entry: string, decision: Decision, isUserWide: boolean): Carried {
  const [, tool = '', given] = /^([^\s(]+)\s*(?:\((.*)\))?$/s.exec(entry) ?? [];
  const pattern = given?.trim();
  if (pattern === '') return 'its brackets are empty';
  if (tool === 'Bash') return commandRule(pattern ?? '*', decision);
  if (WRITING_TOOLS.includes(tool)) return writeRule(pattern ?? '**', decision, isUserWide);
  const [, server, name = '*'] = /^mcp__(.+?)(?:__(.+))?$/.exec(tool) ?? [];
  if (server && pattern === undefined) return { tools: [`${keepStars(server)}/${keepStars(name)}`] };
  if (tool === 'WebFetch') {
    const host = pattern?.startsWith('domain:') ? hostPattern(pattern.slice('domain:'.length).trim()) : undefined;
    return host ? { hosts: [host] } : 'it names no host, and a rule for every host would cover commands too';
  }
  if (tool === 'Read' || tool === 'Glob' || tool === 'Grep') {
    if (decision === 'allow') return 'it only spares a question, and here it would show hidden credentials';
    const rule = pattern === undefined ? 'it names no path' : writeRule(pattern, decision, isUserWide);
    return typeof rule === 'string' ? rule : { reads: rule.writes };
  }
  return tool ? `planguard has no rules for the tool "${tool}"` : 'it is not of the form Tool(pattern)';
}

export function importClaude(text: string, file: string, home: string): Imported[] {
  const errors: ParseError[] = [];
  const permissions = parse(text, errors, { allowTrailingComma: true })?.permissions;
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split('\n').length;
    const cause = printParseErrorCode(errors[0].error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    throw fileFailure(`${file}:${line}`, `not valid JSON: ${cause}. Check its quotes, commas and spaces.`);
  }
  if (typeof permissions !== 'object' || !permissions) throw fileFailure(file, 'it has no "permissions" to import.');
  const owner = basename(dirname(file)) === '.claude' ? dirname(dirname(file)) : undefined;
  const workspace = owner === home ? undefined : owner;

  return Object.entries(permissions).flatMap(([key, entries]): Imported[] => {
    const decision = Object.hasOwn(LISTS, key) ? LISTS[key] : undefined;
    if (!decision) return [{ source: `permissions.${key}`, left: 'only allow, ask and deny are read' }];
    if (!Array.isArray(entries) || entries.some((entry) => typeof entry !== 'string')) {
      throw fileFailure(file, `permissions.${key} must be a list of texts.`);
    }
    return entries.map((entry: string) => {
      const [source, rule] = [`${key}: ${entry.trim()}`, ruleOf(entry.trim(), decision, owner === home)];
      return typeof rule === 'string'
        ? { source, decision, left: rule }
        : carry(source, decision, { ...rule, workspace });
    });
  });
}
