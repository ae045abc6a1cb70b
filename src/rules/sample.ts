// Requests made up from a rule's own words, to see which rules they meet.
import { parseTarget } from '../policy/host-names.ts';
import { emptyRules, type PolicyInput, type RuleSet } from '../policy/input.ts';
import { fixedPartOf, type PathContext } from '../policy/rule-paths.ts';
import type { Allowance, CommandRequest, Request, Role, WriteRequest } from '../policy/types.ts';
import { noAgentAccess } from '../runtime/places.ts';

/** A policy's input with rules alone: no run, agent or plan. */
export function bareInput(mode: string, rules: Partial<RuleSet>, context: PathContext): PolicyInput {
  const places = {
    ...context,
    temp: '/dev/null',
    sharedTemps: [],
    gitFolders: [],
    protectedPaths: [],
    readOnlyTrees: [],
  };
  return {
    mode,
    rules: { ...emptyRules(), ...rules },
    places,
    agent: noAgentAccess(),
    scope: { only: [] },
    allowances: [],
  };
}

export function sampleCommand(argv: string[], cwd: string, role: Role = 'command'): CommandRequest {
  const [program = ''] = argv;
  const path = program.startsWith('/')
    ? program
    : `${program.includes('/') ? cwd : '/usr/bin'}/${program.replace(/^\.\//, '')}`;
  return { kind: 'command', role, argv, path, realPath: path, cwd };
}

export function sampleWrite(path: string, role: Role = 'command'): WriteRequest {
  return { kind: 'write', role, path, operation: 'open', exists: true, isFolder: false };
}

export function sampleOf(allowance: Allowance, cwd: string): Request {
  const role = 'command';
  switch (allowance.kind) {
    case 'command':
      return sampleCommand(allowance.words, cwd);
    case 'write':
      return sampleWrite(fixedPartOf(allowance.glob));
    case 'read':
      return { kind: 'read', role, path: fixedPartOf(allowance.glob) };
    case 'network':
      return { kind: 'network', role, target: allowance.address ? { ...allowance, local: false } : undefined };
    case 'online':
      return { kind: 'network', role };
    case 'host':
      return { kind: 'network', role, target: parseTarget(allowance.host, 443) };
    case 'mcp':
      return { ...allowance, readOnlyHint: undefined };
    default:
      return { ...allowance, role };
  }
}
