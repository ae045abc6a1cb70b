// A read is judged in this order: the rules, and then whether the file is in a credential store, and for whom.
import type { RuleSet } from './input.ts';
import { lazy } from './lazy.ts';
import { byProfile, granted } from './outside.ts';
import { PathMap, pathMatcher } from './path-map.ts';
import { isWithin } from './paths.ts';
import { isAgentSide } from './roles.ts';
import { isStrict } from './rulebook.ts';
import type { AgentAccess, Hiding, ReadRequest, Store, Verdict } from './types.ts';
import { modeVerdict, type PolicyContext, permissionOf, quieted, quietedBy, restrictionOf } from './verdicts.ts';

const READABLE: Verdict = { decision: 'allow', source: 'harmless', rule: 'readable', reason: 'nothing hides it' };
const OWNED: Verdict = { decision: 'allow', source: 'rule', rule: 'rules/secrets.json', reason: 'the program owns it' };
const SAVED: Verdict = {
  decision: 'deny',
  source: 'guard',
  rule: 'protected',
  reason: 'planguard’s saved copies can hold hidden files',
  final: true,
};

function some<Item>(items: Iterable<Item>, test: (item: Item) => boolean): boolean {
  for (const item of items) if (test(item)) return true;
  return false;
}

export function hidesAnything(
  { settings, rules }: RuleSet,
  { rules: carried = [], withheld = [] }: Partial<AgentAccess> = {},
): boolean {
  return (
    settings.secrets.hide || withheld.length > 0 || [...rules, ...carried].some((rule) => rule.reads && isStrict(rule))
  );
}

export function createReadJudge({
  input,
  mode,
  rulebook,
}: PolicyContext): Hiding & { judge(request: ReadRequest): Verdict } {
  const { places, agent, rules } = input;
  const stores = rules.settings.secrets.hide ? (places.stores ?? []) : [];
  const hidden = new PathMap<Store>();
  for (const store of stores) for (const glob of store.hidden) hidden.add(glob, store);
  const isShown = lazy(() => pathMatcher(stores.flatMap(({ shown }) => shown)));
  const isAgentsState = lazy(() => pathMatcher(agent.state));

  const isNamedBelow = (folder: string) =>
    some(hidden.findBelow(folder), () => true) ||
    some(rulebook.reads().findBelow(folder), ({ rule }) => isStrict(rule));
  const isRuled = (path: string) =>
    rulebook
      .reads()
      .find(path)
      .some(({ rule }) => isStrict(rule));
  const isNamed = (path: string) => storeOf(path) !== undefined || isRuled(path);

  // A file is hidden in the original if it is in the copy, and the other way round. A tree that is hidden whole says nothing.
  const { workspace, original } = places;
  const twinTrees = (
    original
      ? ([
          [workspace, original],
          [original, workspace],
        ] as const)
      : []
  ).filter(([, to]) => !isNamed(to));
  function twinOf(path: string): string | undefined {
    const [from, to] = twinTrees.find(([tree]) => isWithin(path, tree)) ?? [];
    return from && to + path.slice(from.length);
  }
  function hiddenTwinOf(path: string): string | undefined {
    const twin = twinOf(path);
    return twin && isNamed(twin) ? twin : undefined;
  }
  const isTwinBelow = (folder: string) =>
    twinTrees.some(([from, to]) =>
      isWithin(folder, from)
        ? isNamedBelow(to + folder.slice(from.length))
        : isWithin(from, folder) && isNamedBelow(to),
    );

  // Any workspace that a rule reaches may have been saved.
  const mayBeSaved = some(rulebook.reads().findBelow('/'), ({ rule }) => isStrict(rule));
  const copies = new PathMap<true>();
  const { hidden: saved = [], underRules = [] } = places.copies ?? {};
  for (const glob of mayBeSaved ? [...saved, ...underRules] : saved) copies.add(glob, true);
  // A workspace can be such a copy, or hold them all, as the home folder does.
  const worksInCopy = copies.find(workspace).length > 0;
  const isWorkedOn = (path: string) => worksInCopy && isWithin(path, workspace);
  const isCopy = (path: string) => copies.find(path).length > 0 && !isWorkedOn(path);
  const isCopyBelow = (folder: string) => !isWorkedOn(folder) && some(copies.findBelow(folder), () => true);

  function storeOf(path: string): Store | undefined {
    const [store] = hidden.find(path);
    return store && !isShown()(path) ? store : undefined;
  }

  function byStore({ path, role, owns, grant, isRoundabout }: ReadRequest, { name }: Store): Verdict {
    if (owns?.includes(name)) return OWNED;
    if (grant?.reads && pathMatcher(grant.reads)(path)) return granted(grant);
    // The agent keeps the model's tools from its login by that name.
    if (isAgentSide(role) && !isRoundabout && (isAgentsState()(path) || agent.stores?.includes(name)))
      return byProfile('it is the agent’s own login');
    const clause = 'shows credentials only to the program that they are for';
    const next = 'Use that program itself, which needs no copy of them. If the task needs this file, ask the user.';
    return { ...modeVerdict(mode, mode.restricted ? 'deny' : 'prompt', clause), next };
  }

  function byName(request: ReadRequest): Verdict {
    const { path, grant } = request;
    const matching = rulebook.matching(request);
    const restriction = restrictionOf(matching, request, rulebook);
    if (restriction && !restriction.final && grant?.exceptedReads && pathMatcher(grant.exceptedReads)(path))
      return granted(grant);
    const store = storeOf(path);
    const verdict = restriction ?? permissionOf(matching) ?? (store ? byStore(request, store) : READABLE);
    return request.isIncidental ? quieted(verdict) : restriction ? verdict : quietedBy(matching, verdict);
  }

  function judge(request: ReadRequest): Verdict {
    if (isCopy(request.path)) return request.isIncidental ? quieted(SAVED) : SAVED;
    const [verdict, twin] = [byName(request), hiddenTwinOf(request.path)];
    const isOpen = verdict.decision === 'allow' && verdict.source !== 'answer';
    return isOpen && twin ? byName({ ...request, path: twin }) : verdict;
  }

  return {
    judge,
    storeOf,
    mayHide: (path) => isNamed(path) || isCopy(path) || hiddenTwinOf(path) !== undefined,
    mayHideBelow: (folder) => isNamedBelow(folder) || isTwinBelow(folder) || isCopyBelow(folder),
  };
}
