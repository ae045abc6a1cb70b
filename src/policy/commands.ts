import { givesGrant } from './command-map.ts';
import type { Rule } from './input.ts';
import { isBelow } from './paths.ts';
import type { CommandRequest, Grant, Verdict } from './types.ts';
import { isPermission, modeVerdict, type PolicyContext, quietedBy, restrictionOf, verdictOf } from './verdicts.ts';

/** Grants add up. One that gives the network with no check of the arguments makes a check for the network needless. */
function grantOf(granting: Rule[], { rulebook }: PolicyContext): Grant {
  const unchecked = granting.find((rule) => !rule.grammar && rule.network) ?? granting.find((rule) => !rule.grammar);
  const main = (granting.find((rule) => rule.grammar && !(rule.network && unchecked?.network)) ?? unchecked) as Rule;
  const readsOf = (rules: Rule[]) => rules.flatMap((rule) => rulebook.globsOf(rule.reads));
  return {
    rule: main.id,
    network: granting.some((rule) => rule.network),
    sockets: granting.flatMap((rule) => rulebook.globsOf(rule.sockets)),
    writes: granting.flatMap((rule) => rulebook.globsOf(rule.writes)),
    ...(granting.some((rule) => rule.reads) && {
      reads: readsOf(granting),
      exceptedReads: readsOf(granting.filter(({ effect }) => effect === 'exception')),
    }),
    helpers: granting.flatMap((rule) => rule.helpers ?? []),
    ...(granting.some((rule) => rule.variables) && { variables: granting.flatMap((rule) => rule.variables ?? []) }),
    ...(main.grammar && { grammar: main.grammar }),
  };
}

export function judgeCommand(request: CommandRequest, context: PolicyContext): Verdict {
  const { mode, rulebook, input } = context;
  const matching = rulebook.matching(request);
  const restriction = restrictionOf(matching, request, rulebook);
  if (restriction?.decision === 'deny') return restriction;

  // A writing mode has the network anyway, so a grant of nothing else needs no review there.
  const isNeedless = ({ network, sockets, writes, reads }: Rule) =>
    network && !sockets && !writes && !reads && !mode.restricted && !input.agent.replacedSandbox?.network;
  const grammarCounts = (rule: Rule) => request.grammarFault === undefined && !isNeedless(rule);
  const permissions = matching.filter((rule) => isPermission(rule) && (!rule.grammar || grammarCounts(rule)));
  const granting = permissions.filter(givesGrant);
  if (granting.length > 0) {
    const grant = grantOf(granting, context);
    return { ...(restriction ?? verdictOf(granting.find((rule) => rule.id === grant.rule) as Rule)), grant };
  }
  if (restriction) return restriction;
  if (!mode.restricted) return modeVerdict(mode, 'allow', 'runs any command');
  if (permissions[0]) return verdictOf(permissions[0]);
  if (request.role !== 'command') return modeVerdict(mode, 'allow', 'runs the agent and its own programs');
  const { workspace, temp } = input.places;
  if (request.ownTemp || [workspace, temp].some((folder) => folder && isBelow(request.realPath, folder)))
    return modeVerdict(mode, 'allow', "runs the project's own programs, with no grant");
  return quietedBy(matching, modeVerdict(mode, 'deny', 'runs only commands on its read-only list'));
}
