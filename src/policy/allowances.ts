// The narrowest yes that lets a refused request through, with the calls that belong to it.
import { isOption } from './arguments.ts';
import { escapeGlob } from './globs.ts';
import { isOwnAddress, joinHost } from './host-names.ts';
import type { PolicyInput } from './input.ts';
import { readInvocations } from './invocations.ts';
import { pathMatcher } from './path-map.ts';
import { isWithin } from './paths.ts';
import { createPolicy } from './policy.ts';
import { isAgentSide } from './roles.ts';
import { isStrict, openRulebook } from './rulebook.ts';
import { targetOfTemp } from './temp-names.ts';
import type { Allowance, CommandRequest, NetworkRequest, Request, WriteRequest } from './types.ts';

const SUBCOMMAND = /^[a-z][a-z\d]*(?:[-_:][a-z\d]+)*$/;
const MAX_SUBCOMMANDS = 2;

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
    if (SUBCOMMAND.test(word)) [end, count] = [at + 1, count + (mayBeValue ? 0 : 1)];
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

function globFor({ path, role, exists, isFolder, operation }: WriteRequest, input: PolicyInput): string {
  const isGuess = isAgentSide(role) && !isWithin(path, input.places.workspace);
  const state = isGuess && input.agent.likelyState.find((glob) => pathMatcher([glob])(path));
  if (state) return state;
  if (isFolder && (!exists || operation.startsWith('rename'))) return `${escapeGlob(path)}/**`;
  return escapeGlob((operation === 'open' && !exists && targetOfTemp(path, input.rules)) || path);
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
      return { kind: 'write', glob: globFor(request, input) };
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
