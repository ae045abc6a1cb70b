// An answer and a recorded exception are the same thing to the policy.
import { escapeGlob, splitGlob } from './globs.ts';
import type { Rule } from './input.ts';
import { AGENT_SIDE } from './roles.ts';
import { fixedPartOf, quoteVariables } from './rule-paths.ts';
import type { Allowance, Request } from './types.ts';

export const ANSWER = 'answer';

/** Undefined for a signal: no rule can name a process. */
export function ruleOfAllowance(allowance: Allowance, likelyState: string[] = []): Rule | undefined {
  const rule: Rule = {
    id: ANSWER,
    origin: 'answer',
    effect: 'exception',
    modes: allowance.modes,
    hook: allowance.hook,
  };
  switch (allowance.kind) {
    case 'command':
      return { ...rule, commands: [allowance.words.map(escapeGlob)] };
    case 'write':
      return {
        ...rule,
        writes: [quoteVariables(allowance.glob)],
        // A yes to the agent's own state is no yes for its commands.
        roles: likelyState.includes(allowance.glob) ? AGENT_SIDE : undefined,
      };
    case 'read':
      return { ...rule, reads: [quoteVariables(allowance.glob)] };
    case 'network':
      return { ...rule, addresses: [escapeGlob(`${allowance.address}:${allowance.port}`)] };
    case 'online':
      return { ...rule, network: true };
    case 'host':
      return { ...rule, hosts: [allowance.host] };
    case 'socket':
      return { ...rule, sockets: [quoteVariables(escapeGlob(allowance.path))] };
    case 'mcp':
      return { ...rule, tools: [escapeGlob(`${allowance.server}/${allowance.tool}`)] };
    case 'signal':
      return undefined;
  }
}

/**
 * The requests that an exception spells out. It lifts only the rules that match one of them: a yes to `git push` is
 * no yes to `git push --force`, nor is a yes to a folder one to the `.env` inside.
 */
export function subjectsOf(exception: Rule, request: Request, globsOf: (paths?: string[]) => string[]): Request[] {
  if (request.kind === 'write' && request.operation !== 'empty')
    return globsOf(exception.writes).map((glob) => ({ ...request, path: fixedPartOf(glob) }));
  if (request.kind === 'read') return globsOf(exception.reads).map((glob) => ({ ...request, path: fixedPartOf(glob) }));
  if (request.kind !== 'command') return [request];
  return (exception.commands ?? []).map((words) => ({
    ...request,
    argv: words.map((word) => splitGlob(word).texts.join('*')),
  }));
}
