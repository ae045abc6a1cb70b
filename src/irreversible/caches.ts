// Asks before a cache is emptied. Emptying starts just as eviction does, with one deleted file, so the first deletions
// go ahead and are held. The question comes when nearly all is gone, and a no puts it all back.
import type { Stats } from 'node:fs';
import { join } from 'node:path';
import type { Caller, Change, Objection, PluginHost, Veto, Wait } from '../broker/plugin.ts';
import { isFolder } from '../linux/files.ts';
import { spellingsOf } from '../policy/globs.ts';
import type { PolicyInput } from '../policy/input.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { isWithin } from '../policy/paths.ts';
import { expandPath, fixedPartOf } from '../policy/rule-paths.ts';
import { isStrict, rulesInForce } from '../policy/rulebook.ts';
import type { Verdict, WriteRequest } from '../policy/types.ts';
import { filesBelow, Removals, statsOf } from './removals.ts';

/** Deletions with no longer pause between them belong together, whichever processes make them. */
const BURST_MS = 10_000;
const MAX_REMEMBERED = 4096;

interface Burst {
  removals: Removals;
  until: number;
  question?: Wait;
  answer?: Answer;
}

/** `true`, or the refusal. */
type Answer = true | Veto;

/** Finds the innermost cache that a change is to. Caches are what the rules for the operation `empty` name. */
function cacheFinder(input: PolicyInput): (change: Change) => string | undefined {
  const globs = rulesInForce(input)
    .flatMap((rule) => (isStrict(rule) && rule.operations?.includes('empty') ? (rule.writes ?? []) : []))
    .flatMap(spellingsOf)
    .flatMap((pattern) => expandPath(pattern, input.places)?.replace(/\/\*\*$/, '') ?? []);
  const [tops, isCache] = [[...new Set(globs.map(fixedPartOf))], pathMatcher(globs)];
  const depths = [...new Set(globs.map((glob) => glob.split('/').length))].sort((a, b) => b - a);
  return ({ path, status }) => {
    if (!tops.some((top) => isWithin(path, top))) return undefined;
    const parts = path.split('/').slice(0, isFolder(status) ? undefined : -1);
    return depths.map((depth) => parts.slice(0, depth).join('/')).find(isCache);
  };
}

export class CacheWatch {
  private readonly bursts = new Map<string, Burst>();
  /** `PID CACHE`: a process that adds to a cache is its tool, and knows what to evict. */
  private readonly tools = new Set<string>();
  /** One answer covers all the caches that a process goes on to empty. */
  private readonly answers = new Map<number, { answer: Answer; until: number }>();
  private readonly started = Date.now() - process.uptime() * 1000;
  private find?: (change: Change) => string | undefined;

  constructor(
    private readonly host: PluginHost,
    private readonly holding: string,
  ) {}

  policyChanged(): void {
    this.find = undefined;
  }

  /** What the run made itself is its own to delete. */
  private isFromBefore(stats: Stats | undefined): stats is Stats {
    return stats !== undefined && (stats.birthtimeMs || stats.mtimeMs) < this.started;
  }

  private endOldBursts(now: number): void {
    for (const [pid, { until }] of this.answers) if (until < now) this.answers.delete(pid);
    for (const [cache, { removals, until, question }] of this.bursts) {
      if (until > now || question) continue;
      removals.release();
      this.bursts.delete(cache);
    }
  }

  beforeChange(caller: Caller, change: Change): Objection | undefined {
    const { host } = this;
    const { operation, path, other } = change;
    if (this.bursts.size > 0) this.endOldBursts(Date.now());
    if (host.policy.mode.restricted || isWithin(path, host.policyInput.places.workspace)) return undefined;
    const removes = operation === 'unlink' || operation === 'rmdir' || operation === 'rename-from';
    if (!removes && operation !== 'open' && operation !== 'times') return undefined;
    this.find ??= cacheFinder(host.policyInput);
    const cache = this.find(change);
    if (cache === undefined || (other !== undefined && isWithin(other, cache))) return undefined;
    if (removes) return this.beforeRemoval(caller, change, cache);
    if (this.tools.size >= MAX_REMEMBERED) this.tools.delete(this.tools.values().next().value as string);
    this.tools.add(`${caller.pid} ${cache}`);
    return undefined;
  }

  private beforeRemoval(caller: Caller, { operation, path }: Change, cache: string): Objection | undefined {
    const stats = statsOf(path);
    if (!this.isFromBefore(stats)) return undefined;
    const { role, pid } = caller;
    const request: WriteRequest = {
      kind: 'write',
      role,
      path: cache,
      operation: 'empty',
      exists: true,
      isFolder: true,
    };
    const verdict = this.host.policy.judge(request);
    if (verdict.decision === 'allow' || verdict.source !== 'rule') return undefined;

    const burst = this.bursts.get(cache) ?? {
      removals: new Removals(cache, join(this.holding, crypto.randomUUID())),
      until: 0,
    };
    this.bursts.set(cache, burst);
    burst.until = Date.now() + BURST_MS;
    if (burst.question) return burst.question;
    const isTool = this.tools.has(`${pid} ${cache}`);
    // After a no, the cache's own tools go on evicting.
    if (isTool && path !== cache && burst.answer && !this.answers.has(pid)) return undefined;
    const answer = this.answers.get(pid)?.answer ?? burst.answer;
    if (answer) {
      this.answers.set(pid, { answer, until: burst.until });
      return answer === true ? undefined : answer;
    }

    const { removals } = burst;
    const movesFolder = operation === 'rename-from' && stats.isDirectory();
    removals.add(path, stats);
    for (const file of movesFolder ? filesBelow(path) : []) {
      if (path === cache) return this.ask(caller, request, verdict, burst);
      const old = statsOf(file);
      if (this.isFromBefore(old)) removals.add(file, old);
    }
    const empties = path === cache ? !removals.isEmpty : !isTool && (removals.isLossy || removals.areNearlyAll());
    return empties ? this.ask(caller, request, verdict, burst) : undefined;
  }

  private ask({ pid, argv }: Caller, request: WriteRequest, verdict: Verdict, burst: Burst): Objection {
    const settle = (answer: Answer) => {
      if (answer === true) burst.removals.release();
      else burst.removals.putBack();
      Object.assign(burst, { answer, question: undefined, until: Date.now() + BURST_MS });
      this.answers.set(pid, { answer, until: burst.until });
    };
    const refusal = (why: string): Veto => ({
      ...verdict,
      grant: undefined,
      decision: 'deny',
      reason: `it would empty the cache. ${verdict.reason}${why}`,
    });
    if (verdict.decision === 'deny') {
      settle(refusal(''));
      return refusal('');
    }
    burst.question = this.host.ask('prompt', { request, verdict, pid, argv }, (answer, error) =>
      settle(answer?.allow || refusal(`, and ${answer?.reason ?? error ?? 'the user said no'}`)),
    );
    return burst.question;
  }

  /** A question that is still open got no yes. */
  finish(): void {
    for (const { removals, question } of this.bursts.values()) {
      if (question) removals.putBack();
      else removals.release();
    }
  }
}
