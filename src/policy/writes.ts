// A write is judged in this order: protection, the run's TMPDIR, the rules, the mode, and last whether it only
// prepares an allowed write, as a parent folder or a temp file does.
import type { Rule } from './input.ts';
import { lazy } from './lazy.ts';
import { asSandboxDid } from './outside.ts';
import { type PathMap, pathMatcher } from './path-map.ts';
import { folderOf, isBelow, isWithin, nameOf } from './paths.ts';
import { findProtection } from './protection.ts';
import { isAgentSide } from './roles.ts';
import { fixedPartOf } from './rule-paths.ts';
import { isStrict, type PathRule } from './rulebook.ts';
import { buildOutputMatcher, finalPathOf, gitPartOf, ruledOutBy } from './scope.ts';
import { readSureTempName, tempNameReader } from './temp-names.ts';
import type { Verdict, WriteOperation, WriteRequest } from './types.ts';
import { isPermission, modeVerdict, type PolicyContext, permissionOf, quieted, restrictionOf } from './verdicts.ts';
import { findWritablePaths, type WritablePath, writablePathsOfGrant } from './writable-paths.ts';

const IN_TEMP: Verdict = {
  decision: 'allow',
  source: 'harmless',
  rule: 'temp',
  reason: "it is the run's own scratch space",
};
const PARENT: Verdict = {
  decision: 'allow',
  source: 'harmless',
  rule: 'parent',
  reason: 'an allowed path lies below it',
};
const PROVISIONAL: Verdict = {
  decision: 'allow',
  source: 'harmless',
  rule: 'provisional',
  reason: 'it is the temp file of an allowed write',
  provisional: true,
};
const ON_PROVISIONAL = new Set<WriteOperation>([
  'open',
  'truncate',
  'chmod',
  'chown',
  'times',
  'xattr',
  'unlink',
  'rmdir',
  'rename-from',
]);

/** One of these in a shared temp folder would make git take all that lies there for a repository, and run its config. */
const REPOSITORY_MARKS = new Set(['.git', 'HEAD']);

const REFUSALS = {
  ask: 'does not change files',
  plan: 'does not change files',
  edit: 'changes only the files that --only names',
};

function some<Item>(items: Iterable<Item>, test: (item: Item) => boolean): boolean {
  for (const item of items) if (test(item)) return true;
  return false;
}

export interface WriteJudge {
  judge(request: WriteRequest): Verdict;
  allowsAllBelow(request: WriteRequest): boolean;
}

export function createWriteJudge(context: PolicyContext): WriteJudge {
  const { mode, rulebook, input } = context;
  const { places, agent, rules } = input;
  const protection = findProtection(places);
  const ownWritable = lazy(() => findWritablePaths(context));
  const isOutput = lazy(() => buildOutputMatcher(input.scope.plan));
  const ruledOut = lazy(() => ruledOutBy(input.scope.plan));
  const isRuledOut = (request: WriteRequest): boolean => ruledOut()(request).length > 0;
  const isQuiet = lazy(() => pathMatcher(agent.quiet));
  const isLikelyState = lazy(() => pathMatcher(agent.likelyState));
  const readTempName = lazy(() => tempNameReader([...rules.tempNames.sure, ...rules.tempNames.likely]));
  const anyInWorkspace = modeVerdict(mode, 'allow', 'changes anything in the workspace');

  const writableFor = ({ grant }: WriteRequest): PathMap<WritablePath>[] =>
    grant?.writes.length ? [ownWritable(), writablePathsOfGrant(grant)] : [ownWritable()];

  const inRunTemp = (path: string) =>
    isWithin(path, places.temp) && !(isWithin(places.workspace, places.temp) && isWithin(path, places.workspace));

  function inOwnSharedTemp({ path, exists, ownTemp }: WriteRequest): boolean {
    if (isWithin(path, places.workspace)) return false;
    const isAtTop = places.sharedTemps.includes(folderOf(path));
    if (isAtTop && REPOSITORY_MARKS.has(nameOf(path))) return false;
    return ownTemp === true || (!exists && isAtTop);
  }

  function byMode(request: WriteRequest): Verdict {
    const { path, operation } = request;
    const inWorkspace = isWithin(path, places.workspace);
    if (mode.base === 'agent' && inWorkspace && !agent.replacedSandbox) return anyInWorkspace;
    if (inOwnSharedTemp(request)) return IN_TEMP;
    const byGrant = request.grant?.writes.length && writablePathsOfGrant(request.grant).find(path)[0];
    if (byGrant) return byGrant.verdict;
    const gitPart = mode.restricted ? undefined : gitPartOf(path, places.gitFolders);
    if (gitPart) {
      // Its hooks and config are watched by their content.
      return places.gitFolders.includes(path) &&
        operation !== 'times' &&
        (mode.base === 'build' || agent.replacedSandbox)
        ? modeVerdict(mode, 'prompt', 'asks before the git folder is replaced')
        : modeVerdict(mode, 'allow', 'writes in the git folder');
    }
    const found = ownWritable()
      .find(path)
      .find((one) => one.applies(request));
    if (found) return found.verdict;
    if (!mode.restricted && inWorkspace) {
      if (mode.base === 'agent' && !agent.replacedSandbox?.writes) return anyInWorkspace;
      if (isOutput()(path) && !isRuledOut(request)) return modeVerdict(mode, 'allow', 'writes build output');
      if (mode.base === 'agent') return asSandboxDid('kept the workspace read-only');
      const what = isRuledOut(request) ? 'the approved plan rules out' : 'is not in the approved plan';
      return modeVerdict(mode, 'prompt', `asks before it changes a file that ${what}`);
    }
    if (!inWorkspace && isAgentSide(request.role) && isLikelyState()(path)) {
      return {
        decision: 'prompt',
        source: 'guess',
        rule: 'likely-state',
        reason: "this looks like the agent's own state",
      };
    }
    return mode.base === 'build' || mode.base === 'agent'
      ? modeVerdict(mode, 'prompt', 'asks before it writes outside the workspace')
      : modeVerdict(mode, 'deny', REFUSALS[mode.base]);
  }

  /** Whether a permission or a writable path can match in or below a folder. Under a rule, only an exception counts. */
  function isOpen(
    request: WriteRequest,
    search: 'findInside' | 'findBelow',
    folder: string,
    isRuled: boolean,
  ): boolean {
    const counts = (rule: Rule) => (isRuled ? rule.effect === 'exception' : isPermission(rule));
    // A shipped rule for a cache at any depth is no reason to make folders anywhere.
    const isAimed = ({ rule, glob }: PathRule) => rule.origin !== 'shipped' || !glob.includes('/**/');
    return (
      some(
        rulebook.writes()[search](folder),
        (entry) => counts(entry.rule) && isAimed(entry) && rulebook.applies(entry, request),
      ) ||
      (!isRuled && writableFor(request).some((map) => some(map[search](folder), (one) => one.applies(request))))
    );
  }

  function isTempOfAllowed(request: WriteRequest, refusal: Verdict, isRuled: boolean): boolean {
    const [folder, name] = [folderOf(request.path), nameOf(request.path)];
    const temp = readTempName()(name);
    if (!temp) return false;
    // The question is put at the rename, when the file's real name is known. The system's folders are left out:
    // some of them run whatever is put there.
    const isUsersOwn =
      isBelow(request.path, places.workspace) || (!mode.restricted && isBelow(request.path, places.home));
    if (refusal.decision === 'prompt' && isUsersOwn && readSureTempName(name, rules)) return true;
    if (temp.nameless && isOpen(request, 'findInside', folder, isRuled)) return true;
    return temp.targets.some((target) => {
      const replacing: WriteRequest = { ...request, path: `${folder === '/' ? '' : folder}/${target}`, exists: true };
      if (isRuled && !rulebook.matching(replacing).some((rule) => rule.effect === 'exception')) return false;
      return judge(replacing).decision === 'allow';
    });
  }

  /** The folder is provisional, so that only one which the run has just made can be renamed. */
  function asBegunOutput(request: WriteRequest): Verdict | undefined {
    const { operation, exists, isFolder } = request;
    const path = mode.restricted || !isBelow(request.path, places.workspace) ? undefined : finalPathOf(request);
    if (!path || isRuledOut(request)) return undefined;
    const verdict = judge({ ...request, path });
    if (verdict.decision !== 'allow' || verdict.provisional) return undefined;
    if (isFolder) return operation === 'mkdir' && !exists ? PROVISIONAL : undefined;
    return (exists ? operation === 'rename-from' || operation === 'unlink' : operation === 'open')
      ? verdict
      : undefined;
  }

  function asPreparation(request: WriteRequest, refusal: Verdict, isRuled: boolean): Verdict | undefined {
    if (request.provisional && ON_PROVISIONAL.has(request.operation)) return PROVISIONAL;
    const begun = isRuled || refusal.final ? undefined : asBegunOutput(request);
    if (begun || request.exists || refusal.final) return begun;
    if (request.operation === 'mkdir') {
      const leadsToState =
        isAgentSide(request.role) && agent.likelyState.some((glob) => isBelow(fixedPartOf(glob), request.path));
      return isOpen(request, 'findBelow', request.path, isRuled) || (leadsToState && !isRuled) ? PARENT : undefined;
    }
    return request.operation === 'open' && isTempOfAllowed(request, refusal, isRuled) ? PROVISIONAL : undefined;
  }

  /** A shipped rule for a tool's cache opens nothing that the plan rules out. The tool does without. */
  function byPermission(request: WriteRequest, matching: Rule[]): Verdict | undefined {
    const permission = permissionOf(matching);
    if (!permission || mode.base !== 'build' || !isRuledOut(request)) return permission;
    return (
      permissionOf(matching.filter((rule) => rule.origin !== 'shipped' || !rule.modes)) ?? quieted(byMode(request))
    );
  }

  function judge(request: WriteRequest): Verdict {
    const forbidden = protection.judge(request);
    if (!forbidden && inRunTemp(request.path)) return IN_TEMP;
    const matching = rulebook.matching(request);
    const restriction = forbidden ?? restrictionOf(matching, request, rulebook);
    const verdict = restriction ?? byPermission(request, matching) ?? byMode(request);
    if (verdict.decision === 'allow') return verdict;
    const preparation = forbidden ? undefined : asPreparation(request, verdict, restriction !== undefined);
    if (preparation) return preparation;
    // What the user's own rule stops is always announced.
    if (restriction && !forbidden) return verdict;
    return matching.some((rule) => rule.effect === 'quiet') || isQuiet()(request.path) ? quieted(verdict) : verdict;
  }

  function allowsAllBelow(request: WriteRequest): boolean {
    const { path } = request;
    if (protection.judge(request) || protection.liesBelow(path)) return false;
    if (inRunTemp(path)) return true;
    const restrictsACall = ({ rule }: PathRule) => isStrict(rule) && !rule.operations?.every((one) => one === 'empty');
    if (some(rulebook.writes().findBelow(path), restrictsACall)) return false;
    if (isWithin(path, places.workspace)) return mode.base === 'agent' && !agent.replacedSandbox;
    if (isBelow(places.workspace, path)) return false;
    const covering = rulebook.writes().findCovering(path);
    return (
      inOwnSharedTemp(request) ||
      covering.some((entry) => isPermission(entry.rule) && !entry.rule.operations && rulebook.applies(entry, request))
    );
  }

  return { judge, allowsAllBelow };
}
