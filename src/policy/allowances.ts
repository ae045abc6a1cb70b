// The narrowest yes that lets a refused request through, with the calls that belong to it.
import { isOption } from './arguments.ts';
import { escapeGlob } from './globs.ts';
import { isOwnAddress, joinHost } from './host-names.ts';
import type { PolicyInput } from './input.ts';
import { readInvocations } from './invocations.ts';
import { describeMode } from './modes.ts';
import { pathMatcher } from './path-map.ts';
import { isWithin, nameOf } from './paths.ts';
import { createPolicy } from './policy.ts';
import { looksRandom, withoutRandomParts } from './random-names.ts';
import { isAgentSide } from './roles.ts';
import { isStrict, openRulebook } from './rulebook.ts';
import { readSureTempName, targetOfTemp } from './temp-names.ts';
import type { Allowance, BaseMode, CommandRequest, NetworkRequest, Places, Request, WriteRequest } from './types.ts';

const SUBCOMMAND = /^[a-z][a-z\d]*(?:[-_:][a-z\d]+)*$/;
const MAX_SUBCOMMANDS = 2;
/** A write to these needs the files beside them too: a database's journal, and the file that a lock or a temp file is for. */
const DATABASE = /^(.+\.(?:db3?|sqlite3?))(?:-wal|-shm|-journal)?$/s;
const ON_THE_WAY = /^(.*\/[^/]{4,}?)\.(?:lock|tmp|temp|new)(?:[.-]?\w*\d\w*)?$/s;
/** How a push to a bare repository begins. */
const PUSHED_TO = /^(.*[^/]\.git)\/(?:objects\/(?:tmp_objdir-)?incoming-\w+|refs\/.+\.lock)$/s;
/** Neither its hooks nor its config. */
const PUSH_WRITES = '{objects/**,refs/**,logs/**,reftable/**,HEAD.lock,packed-refs*}';
/** Below the home folder. Each entry of these is another program's, or the user's. */
const SHARED_FOLDERS = /^\/(\.(config|cache|local(\/\w+)?)|bin|Desktop|Documents|Downloads)$/;

/** The program and its subcommands, without what they act on: `gh issue comment`, of `gh issue comment 3 -b hi`. */
function leadingWords(request: CommandRequest, input: PolicyInput): { words: string[]; all: string[] } {
  const [{ names, args, options } = { names: [], args: [] }] = readInvocations(input.rules.programs).invoked(request);
  let start = 0;
  for (let span = options?.get(args[0] ?? ''); span; span = options?.get(args[start] ?? '')) start += span;
  const all = [names[0] ?? '', ...args.slice(start)];
  let end = 1;
  // An unknown option stays in the words, since it may change what they mean.
  for (let at = 1, count = 0; at < all.length && count < MAX_SUBCOMMANDS; at++) {
    const word = all[at] as string;
    const mayBeValue = isOption(all[at - 1] as string);
    if (SUBCOMMAND.test(word) && !looksRandom(word)) [end, count] = [at + 1, count + (mayBeValue ? 0 : 1)];
    else if (!isOption(word) && !mayBeValue) break;
    if (count > 0 && isOption(word)) break;
  }
  return { words: all.slice(0, end), all };
}

function wordsFor(request: CommandRequest, input: PolicyInput): string[] {
  const { words, all } = leadingWords(request, input);
  // A rule such as `git push --force` is lifted only by words that reach as far as it does.
  for (let length = words.length; length < Math.min(all.length, 16); length++) {
    const allowances = [...input.allowances, { kind: 'command' as const, words: all.slice(0, length) }];
    const verdict = createPolicy({ ...input, allowances }).judge(request);
    if (verdict.decision === 'allow' || verdict.final) return all.slice(0, length);
  }
  return all;
}

/** The folder that holds the path and many things that have nothing to do with it. */
function commonFolderOf(path: string, { workspace, home, sharedTemps }: Places): string {
  return [workspace, home, ...sharedTemps].find((folder) => folder !== '/' && isWithin(path, folder)) ?? '';
}

/** With `*` for what a program made up, so that a yes also covers the next such name. A `*` alone would cover too much. */
function globOfPath(path: string, places: Places): string {
  const top = commonFolderOf(path, places);
  if (top === places.workspace) return escapeGlob(path);
  const names = path.slice(top.length).split('/');
  const globs = names.map((name, depth) => {
    const glob = withoutRandomParts(name);
    const isAmongOthers = depth === 1 || SHARED_FOLDERS.test(names.slice(0, depth).join('/'));
    return isAmongOthers && !/^[^*]{3}/.test(glob) ? escapeGlob(name) : glob;
  });
  return escapeGlob(top) + globs.join('/');
}

/** `spell` makes a path a glob. */
function globFor(
  { path, role, exists, isFolder, operation }: WriteRequest,
  input: PolicyInput,
  spell: (path: string) => string,
): string {
  const isGuess = isAgentSide(role) && !isWithin(path, input.places.workspace);
  const state = isGuess && input.agent.likelyState.find((glob) => pathMatcher([glob])(path));
  if (state) return state;
  if (isFolder && (!exists || operation.startsWith('rename'))) return `${spell(path)}/**`;
  return spell((operation === 'open' && !exists && targetOfTemp(path, input.rules)) || path);
}

/** What a single yes covers while its process keeps at it: a new folder's content, and a temp file's rename. */
export function burstFor(request: WriteRequest, input: PolicyInput): Allowance {
  return { kind: 'write', glob: globFor(request, input, escapeGlob), modes: [input.mode] };
}

/** A yes to delete or move one file is no yes for those that are named like it. */
function lastingGlobFor(request: WriteRequest, input: PolicyInput): string {
  const { exists, operation, isFolder } = request;
  if (exists && operation !== 'open') return globFor(request, input, escapeGlob);
  const remote = isWithin(request.path, input.places.workspace) ? undefined : PUSHED_TO.exec(request.path)?.[1];
  if (remote) return `${escapeGlob(remote)}/${PUSH_WRITES}`;
  return globFor(request, input, (path) => {
    const isOutside = !isWithin(path, input.places.workspace);
    const main = isFolder ? undefined : (DATABASE.exec(path) ?? (isOutside ? ON_THE_WAY.exec(path) : null))?.[1];
    return main ? `${globOfPath(main, input.places).replace(/(?<!\\)\*$/, '')}*` : globOfPath(path, input.places);
  });
}

/** The host, where that is all that is missing. An address also gives the network. */
function placeFor(request: NetworkRequest, input: PolicyInput): Allowance {
  const { host, address = '', port = 0, local } = request.target ?? {};
  const exact = joinHost(isOwnAddress(address) ? 'localhost' : address, port);
  const byHost = [...(host && !local ? [host] : []), ...(address ? [exact] : [])].map(
    (one): Allowance => ({ kind: 'host', host: one }),
  );
  const isByAddress = openRulebook(input)
    .matching(request)
    .some((rule) => rule.addresses && isStrict(rule));
  const suffices = (allowance: Allowance): boolean =>
    createPolicy({ ...input, allowances: [...input.allowances, allowance] }).judge(request).decision === 'allow';
  const found = isByAddress ? undefined : byHost.find(suffices);
  return found ?? (host && !address ? { kind: 'host', host } : { kind: 'network', address, port });
}

function subjectOf(request: Request, input: PolicyInput): Allowance {
  switch (request.kind) {
    case 'command':
      return { kind: 'command', words: wordsFor(request, input) };
    case 'write':
      return { kind: 'write', glob: lastingGlobFor(request, input) };
    case 'read':
      return { kind: 'read', glob: escapeGlob(request.path) };
    case 'network':
      return placeFor(request, input);
    case 'socket':
      return { kind: 'socket', path: request.path };
    case 'signal':
      return { kind: 'signal', pid: request.pid };
    case 'mcp':
      return { kind: 'mcp', server: request.server, tool: request.tool };
  }
}

/** With no `modes`, it holds in every mode. */
export function allowanceFor(request: Request, input: PolicyInput, modes?: string[]): Allowance {
  const subject = subjectOf(request, input);
  // Another machine is no more or less known in another mode.
  const isForAllModes = subject.kind === 'host' && request.kind === 'network' && !request.target?.local;
  return { ...subject, ...(modes && !isForAllModes && { modes }) };
}

const STRICTEST_FIRST: BaseMode[] = ['ask', 'plan', 'edit', 'build', 'agent'];

/** Whether a yes in one mode is also meant for a stricter one: that mode is not there to stop this very thing. */
function carriesDown(request: Request, from: BaseMode, to: BaseMode, { workspace }: Places): boolean {
  if (request.kind === 'read') return true;
  if (to === 'build') return request.kind !== 'write' || !isWithin(request.path, workspace);
  return request.kind === 'mcp' && from !== 'build' && from !== 'agent';
}

/** The modes that a lasting yes is for: this one, and the others that would put the same question. Undefined for all. */
export function modesFor(request: Request, input: PolicyInput): string[] | undefined {
  const { base } = describeMode(input.rules, input.mode);
  const asked = createPolicy(input).judge(request);
  const modes = input.rules.modes.filter((mode) => {
    if (mode === input.mode) return true;
    const other = describeMode(input.rules, mode).base;
    // A custom mode has what the mode that it extends has, and may be stricter than that on purpose.
    if (other !== mode || other === base) return false;
    const isLooser = other !== 'edit' && STRICTEST_FIRST.indexOf(other) > STRICTEST_FIRST.indexOf(base);
    if (!isLooser && !carriesDown(request, base, other, input.places)) return false;
    const { decision, source, rule, final } = createPolicy({ ...input, mode }).judge(request);
    return decision !== 'allow' && !final && (source !== 'rule' || rule === asked.rule);
  });
  return STRICTEST_FIRST.every((mode) => modes.includes(mode)) ? undefined : modes;
}

/** Whether it names something that will be called otherwise next time, so that a saved rule would be litter. */
export function isPassing(allowance: Allowance, { places, rules }: PolicyInput): boolean {
  const hasRandomName = (path: string, numbers?: boolean): boolean => {
    const top = commonFolderOf(path, places);
    const names = path.slice(top.length).split('/');
    return (
      isWithin(path, places.temp) || (top !== places.workspace && names.some((name) => looksRandom(name, numbers)))
    );
  };
  switch (allowance.kind) {
    case 'signal':
      return true;
    case 'command':
      return allowance.words.some((word) => isWithin(word, places.temp) || looksRandom(nameOf(word)));
    case 'write':
      if (readSureTempName(nameOf(allowance.glob), rules)?.nameless) return true;
      return hasRandomName(allowance.glob.replaceAll('*', '').replace(/\\(.)/gs, '$1'));
    case 'socket':
      return hasRandomName(allowance.path, false);
    default:
      return false;
  }
}

/** Whether it is about a file of this workspace, and so says nothing about another project. */
export function isAboutWorkspace(allowance: Allowance, { workspace, home }: Places): boolean {
  const glob = 'glob' in allowance ? allowance.glob : 'path' in allowance ? escapeGlob(allowance.path) : '';
  return isWithin(glob, escapeGlob(workspace)) && !isWithin(home, workspace);
}
