// The rules in force in one mode and workspace, and which of them match a request.
import { ruleOfAllowance } from './allowance-rules.ts';
import { CommandMap } from './command-map.ts';
import { spellingsOf } from './globs.ts';
import { keysOf } from './host-names.ts';
import type { PolicyInput, Rule } from './input.ts';
import { readInvocations } from './invocations.ts';
import { lazy } from './lazy.ts';
import { lineageOf } from './modes.ts';
import { PathMap, pathMatcher } from './path-map.ts';
import { isBelow, isWithin, mayPlaceLink } from './paths.ts';
import { expandPath, fixedPartOf } from './rule-paths.ts';
import type { CommandRequest, Request, WriteRequest } from './types.ts';
import { WordMap } from './word-map.ts';

/** One glob of a rule. */
export interface PathRule {
  rule: Rule;
  glob: string;
}

export interface Rulebook {
  matching(request: Request): Rule[];
  /** The user's allow rules and exceptions that match a command when they are read as loosely as a deny rule is. */
  permissionsInAnySpelling(request: CommandRequest): Rule[];
  writes(): PathMap<PathRule>;
  reads(): PathMap<PathRule>;
  /** Whether a glob of a rule counts for this write. */
  applies(entry: PathRule, request: WriteRequest): boolean;
  /** A rule's paths as absolute globs. */
  globsOf(patterns: string[] | undefined): string[];
}

export function isStrict(rule: Rule): boolean {
  return rule.effect === 'deny' || rule.effect === 'prompt';
}

export function rulesInForce({ mode, rules, agent, allowances, hook }: PolicyInput): Rule[] {
  const lineage = lineageOf(rules, mode);
  const answers = allowances.flatMap((allowance) => ruleOfAllowance(allowance, agent.likelyState) ?? []);
  return [...rules.rules, ...(agent.rules ?? []), ...answers].filter(
    (rule) =>
      (rule.hook === undefined || rule.hook === hook) && (rule.modes?.some((name) => lineage.includes(name)) ?? true),
  );
}

/** A cache or an agent's folder opens no workspace that happens to lie in it. */
export function reachesInto(workspace: string, glob: string, path: string): boolean {
  if (!isWithin(path, workspace)) return true;
  const fixed = fixedPartOf(glob);
  const rest = glob.split('/').slice(fixed.split('/').length).join('');
  return isBelow(fixed, workspace) || (fixed === workspace && /[^*]/.test(rest));
}

export function openRulebook(input: PolicyInput): Rulebook {
  const { places } = input;
  const active = lazy(() => rulesInForce(input));
  const globsOf = (patterns: string[] = []) =>
    patterns.flatMap(spellingsOf).flatMap((pattern) => expandPath(pattern, places) ?? []);

  const pathMap = (key: 'writes' | 'sockets') =>
    lazy(() => {
      const map = new PathMap<PathRule>();
      for (const rule of active()) {
        if (rule.commands) continue;
        // To protect a folder is to protect what is in it.
        for (const glob of globsOf(rule[key])) map.add(isStrict(rule) ? `${glob}/**` : glob, { rule, glob });
      }
      return map;
    });
  const wordMap = (key: 'addresses' | 'tools') =>
    lazy(() => {
      const map = new WordMap<Rule[]>();
      for (const rule of active()) for (const glob of rule[key] ?? []) map.slot(glob, () => []).push(rule);
      return map;
    });
  const [writes, sockets, addresses, tools] = [
    pathMap('writes'),
    pathMap('sockets'),
    wordMap('addresses'),
    wordMap('tools'),
  ];

  const hosts = lazy(() => {
    const map = new Map<string, Rule[]>();
    for (const rule of active()) for (const host of rule.hosts ?? []) map.set(host, [...(map.get(host) ?? []), rule]);
    return map;
  });

  const reads = lazy(() => {
    const map = new PathMap<PathRule>();
    for (const rule of active()) {
      if (!rule.reads || (rule.commands && !isStrict(rule))) continue;
      for (const glob of globsOf(rule.reads)) map.add(isStrict(rule) ? `${glob}/**` : glob, { rule, glob });
    }
    return map;
  });

  const strictCommands = lazy(
    () =>
      new CommandMap(
        active().filter((rule) => isStrict(rule) && !rule.reads),
        places,
        true,
      ),
  );
  const readingCommands = lazy(
    () =>
      new CommandMap(
        active().filter((rule) => isStrict(rule) && rule.reads),
        places,
        true,
      ),
  );
  const otherCommands = lazy(
    () =>
      new CommandMap(
        active().filter((rule) => !isStrict(rule)),
        places,
        false,
      ),
  );
  const isUsersPermission = ({ origin, effect }: Rule) =>
    origin !== 'shipped' && (effect === 'allow' || effect === 'exception');
  const usersPermissions = lazy(() => new CommandMap(active().filter(isUsersPermission), places, true));
  const invocations = lazy(() => readInvocations(input.rules.programs));
  // A user's account of a program's options must not hide a subcommand from the machine's rules.
  const firmInvocations = lazy(() =>
    readInvocations(input.rules.programs.filter(({ origin }) => origin === 'shipped' || origin === 'machine')),
  );
  const userDescribesPrograms = input.rules.programs.some(({ origin }) => origin !== 'shipped' && origin !== 'machine');

  function matchingCommand(request: CommandRequest): Rule[] {
    const strict = strictCommands().find(invocations().possible(request));
    const firm = userDescribesPrograms ? strictCommands().find(firmInvocations().possible(request)) : [];
    const machine = firm.filter((rule) => rule.origin === 'machine' && !strict.includes(rule));
    const restrictions = [...machine, ...strict].filter(
      (rule) => !(rule.onlyDefaultBranch && request.sparesDefaultBranch),
    );
    return [...restrictions, ...otherCommands().find(invocations().invoked(request))];
  }

  function permissionsInAnySpelling(request: CommandRequest): Rule[] {
    const found = usersPermissions().find(invocations().possible(request));
    return found.filter((rule) => rule.roles?.includes(request.role) !== false);
  }

  function applies({ rule, glob }: PathRule, request: WriteRequest): boolean {
    if (rule.roles?.includes(request.role) === false || rule.operations?.includes(request.operation) === false)
      return false;
    // SQLite's open keeps the content, so one that empties the file is no probe.
    if (rule.effect === 'quiet' && rule.operations && request.truncates) return false;
    // A link in place of an allowed folder would carry the rule elsewhere at the next start.
    if (
      rule.effect === 'allow' &&
      mayPlaceLink(request) &&
      glob.endsWith('/**') &&
      fixedPartOf(glob) === request.path
    ) {
      return false;
    }
    return rule.origin !== 'shipped' || rule.effect !== 'allow' || reachesInto(places.workspace, glob, request.path);
  }

  function matchingWrite(request: WriteRequest): Rule[] {
    const entries = writes().find(request.path);
    // A link in place of a folder on the way to a protected path would decide what that path holds.
    if (mayPlaceLink(request)) {
      for (const entry of writes().findThrough(request.path)) if (isStrict(entry.rule)) entries.push(entry);
    }
    return entries.filter((entry) => applies(entry, request)).map((entry) => entry.rule);
  }

  function matchingOther(request: Exclude<Request, WriteRequest>): Rule[] {
    switch (request.kind) {
      case 'command':
        return matchingCommand(request);
      case 'read': {
        const byCommand = lazy(() => readingCommands().find((request.commands ?? []).flatMap(invocations().possible)));
        return reads()
          .find(request.path)
          .flatMap(({ rule }) => (!rule.commands || byCommand().includes(rule) ? rule : []));
      }
      case 'socket':
        return sockets()
          .find(request.path)
          .map((entry) => entry.rule);
      case 'network':
        return [
          ...addresses().find(request.target ? `${request.target.address}:${request.target.port}` : ':0'),
          ...(request.target ? keysOf(request.target).map((key) => hosts().get(key) ?? []) : []),
        ].flat();
      case 'mcp':
        return tools().find(`${request.server}/${request.tool}`).flat();
      case 'signal':
        return [];
    }
  }

  const leftOut = new WeakMap<Rule, (path: string) => boolean>();
  function covers(rule: Rule, path: string): boolean {
    if (rule.exceptPaths && !leftOut.has(rule)) leftOut.set(rule, pathMatcher(rule.exceptPaths));
    return !leftOut.get(rule)?.(path);
  }

  function matching(request: Request): Rule[] {
    if (request.kind === 'write') return matchingWrite(request).filter((rule) => covers(rule, request.path));
    return matchingOther(request).filter(
      (rule) =>
        request.kind === 'mcp' ||
        (rule.roles?.includes(request.role) !== false && (request.kind !== 'read' || covers(rule, request.path))),
    );
  }

  return { matching, permissionsInAnySpelling, writes, reads, applies, globsOf };
}
