// The verdict on each step of a command line, with the rules that it outranked.
import { basename } from 'node:path';
import { WITH_NETWORK } from '../../policy/hosts.ts';
import type { PolicyInput, Rule } from '../../policy/input.ts';
import { createPolicy } from '../../policy/policy.ts';
import { isStrict, openRulebook, rulesInForce } from '../../policy/rulebook.ts';
import type { CommandRequest, Decision, Grant, Policy, Request, Verdict, WriteOperation } from '../../policy/types.ts';
import { entryOf, subjectOf } from '../../runtime/describe.ts';
import { realPlace } from '../../runtime/real-place.ts';
import { commandText, plainLine } from '../../text/plain.ts';
import { commandRequest, isFolder, writeRequest } from './requests.ts';
import type { Step } from './shell-line.ts';

export interface Finding {
  kind: Step['kind'];
  /** `unknown` when the verdict depends on what is known only as the line runs. */
  decision: Decision | 'unknown';
  subject: string;
  argv?: string[];
  path?: string;
  rule?: string;
  reason: string;
  grant?: Grant;
  quiet?: boolean;
  final?: boolean;
  outranked: { rule: string; decision: Rule['effect'] }[];
  notes: string[];
}

/** The broker's last word on a command, and why a rule's grant was kept from it. */
export type Reviewer = (
  policy: Policy,
  input: PolicyInput,
  question: { request: CommandRequest; env: string[] },
) => Promise<{ verdict: Verdict; withheld?: string }>;

/** What these lead to depends on the process that opens them. */
const OWN_STREAM = /^\/dev\/(tty|std(in|out|err)|fd\/\d+)$/;
const ORDER = ['allow', 'unknown', 'prompt', 'deny'];
const NEEDS_ENTRY = ['unlink', 'rmdir', 'chmod', 'chown', 'rename-from'];

async function judgeSpecialFile(path: string, operation: WriteOperation): Promise<Verdict | undefined> {
  const real = OWN_STREAM.test(path) ? '/dev/null' : realPlace(path, operation === 'open');
  if (!/^\/(dev|proc|sys)\//.test(real)) return undefined;
  if (!real.startsWith('/dev/'))
    return {
      decision: 'deny',
      source: 'guard',
      rule: 'guard',
      reason: "the kernel's own files reach past the guard",
      final: true,
    };
  const [{ judgeDevice }, { AT_FDCWD, statusAt }] = await Promise.all([
    import('../../broker/devices.ts'),
    import('../../linux/files.ts'),
  ]);
  const status = statusAt(AT_FDCWD, real, 0);
  return status && judgeDevice(status, operation);
}

export function strictest(findings: Finding[]): Finding | undefined {
  const rank = ({ decision, kind }: Finding) => ORDER.indexOf(decision) * 2 + Number(kind !== 'builtin');
  return findings.toSorted((a, b) => rank(b) - rank(a))[0];
}

export function createChecker(input: PolicyInput, review: Reviewer): (step: Step) => Promise<Finding[]> {
  const [policy, rulebook] = [createPolicy(input), openRulebook(input)];
  const { places } = input;
  const plain = (kind: Step['kind'], decision: Finding['decision'], subject: string, reason: string): Finding => ({
    kind,
    decision,
    subject: plainLine(subject),
    reason,
    outranked: [],
    notes: [],
  });

  function findingOf(
    request: CommandRequest | Extract<Request, { kind: 'write' | 'read' | 'network' }>,
    verdict: Verdict,
  ): Finding {
    const others = new Set(
      rulebook.matching(request).filter(({ id, effect }) => id !== verdict.rule && effect !== 'quiet'),
    );
    const outranked = [...others].filter((rule) => isStrict(rule) || verdict.decision !== 'allow');
    const { source: _source, ...shown } = verdict;
    return {
      kind: request.kind,
      ...shown,
      subject: subjectOf(request, places.workspace),
      ...(request.kind === 'command' && { argv: request.argv }),
      path: entryOf(request, verdict).path,
      outranked: outranked.map(({ id, effect }) => ({ rule: id, decision: effect })),
      notes: [],
    };
  }

  /** Whether other arguments in place of the unknown ones could get another verdict. */
  function dependsOnArguments(request: CommandRequest, verdict: Verdict, firstUnknown: number): boolean {
    const name = basename(request.path);
    const rules = rulesInForce(input).filter((rule) => rule.commands?.some(([program]) => program === name));
    if (verdict.decision !== 'allow') {
      const isModesOwn = verdict.source === 'mode';
      return isModesOwn && rules.some((rule) => !isStrict(rule) && (rule.grammar || firstUnknown === 1));
    }
    const holdsForAny = (rule: Rule) => !(rule.except || rule.exact || rule.grammar) && rule.maxOperands === undefined;
    const known = { ...request, argv: request.argv.slice(0, firstUnknown) };
    const isOtherSubcommand = (word = '') =>
      word !== known.argv[1] && [word, known.argv[1] ?? ''].every((one) => /^\w[\w-]*$/.test(one));
    const couldMatch = (words: string[]) =>
      !isOtherSubcommand(words[1]) &&
      (words.slice(1).some((word) => word.startsWith('-')) || words.length > firstUnknown);
    return (
      rules.some((rule) => isStrict(rule) && rule.commands?.some((words) => words[0] === name && couldMatch(words))) ||
      (policy.mode.restricted && !rulebook.matching(known).some((rule) => rule.effect !== 'quiet' && holdsForAny(rule)))
    );
  }

  async function checkCommand({ argv, assignments, cwd }: Extract<Step, { kind: 'command' }>): Promise<Finding> {
    const texts = argv.map(({ text }) => text);
    const firstUnknown = argv.findIndex(({ known }) => !known);
    if (firstUnknown === 0)
      return plain('command', 'unknown', `run ${texts.join(' ')}`, 'the program is known only when the line runs');
    const assigned = assignments.map(({ text }) => /^([^=]*)=?(.*)$/s.exec(text)?.slice(1, 3) ?? []);
    const env: Record<string, string> = { ...places.variables, TMPDIR: places.temp, ...Object.fromEntries(assigned) };
    const { request, found } = commandRequest(texts, cwd ?? places.workspace, env.PATH ?? '');
    const { verdict, withheld } = await review(policy, input, {
      request,
      env: Object.entries(env).map((pair) => pair.join('=')),
    });
    const finding = findingOf(request, verdict);
    if (!found) finding.notes.push('no such program was found, so it is judged by its name');
    else if (withheld) finding.notes.push(`it gets no grant from its rule: ${withheld}`);
    if (firstUnknown < 0) return finding;
    finding.notes.push('some arguments are known only when the line runs');
    return dependsOnArguments(request, verdict, firstUnknown) ? { ...finding, decision: 'unknown' } : finding;
  }

  async function checkWrite({
    target,
    operation,
    sources,
    cwd,
    truncates,
  }: Extract<Step, { kind: 'write' }>): Promise<Finding[]> {
    const unknown = [plain('write', 'unknown', `write ${target.text}`, 'the path is known only when the line runs')];
    if (!target.known || (cwd === undefined && !target.text.startsWith('/'))) return unknown;
    const path = target.text.startsWith('/') ? target.text : `${cwd}/${target.text}`;
    const fixed = await judgeSpecialFile(path, operation);
    if (fixed) return [{ ...plain('write', fixed.decision, `write ${path}`, fixed.reason), ...fixed, path }];
    const intoFolder = sources && isFolder(path);
    if (intoFolder && sources.some(({ known }) => !known)) return unknown;
    return (
      (intoFolder ? sources.map(({ text }) => `${path}/${basename(text)}`) : [path])
        .map((one) => ({ ...writeRequest(one, operation, places), truncates }))
        // The kernel's own answer comes before any refusal.
        .filter(({ exists }) => (exists ? operation !== 'mkdir' : !NEEDS_ENTRY.includes(operation)))
        .map((request) => {
          const verdict = policy.judge(request);
          const finding = findingOf(request, verdict);
          if (verdict.provisional) finding.notes.push('it is deleted unless it is renamed onto an allowed name');
          return finding;
        })
    );
  }

  return async (step) => {
    switch (step.kind) {
      case 'command':
        return [await checkCommand(step)];
      case 'write':
        return checkWrite(step);
      case 'network': {
        // As for curl, which every mode gives the network.
        const grant = policy.mode.restricted ? { ...WITH_NETWORK, grammar: 'curl' } : undefined;
        const request = { kind: 'network', role: 'command', target: step.target, grant } as const;
        return [findingOf(request, policy.judge(request))];
      }
      case 'read': {
        const request = { kind: 'read', role: 'command', path: realPlace(step.path, true) } as const;
        return [findingOf(request, policy.judge(request))];
      }
      case 'builtin':
        return [
          plain(
            'builtin',
            'allow',
            `run ${commandText(step.argv.map(({ text }) => text))}`,
            'the shell does it itself',
          ),
        ];
      case 'unknown':
        return [plain('unknown', 'unknown', step.text, step.why)];
    }
  };
}
