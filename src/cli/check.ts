import { resolve } from 'node:path';
import { styleText } from 'node:util';
import { parseTarget } from '../policy/host-names.ts';
import type { PolicyInput } from '../policy/input.ts';
import { createChecker, type Finding, strictest } from '../rules/check/findings.ts';
import { commandSteps, lineSteps, newShell, type Step } from '../rules/check/shell-line.ts';
import { checkMode } from '../rules/modes.ts';
import { callRun } from '../runtime/channel.ts';
import { Failure } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';
import { asGitAlias, expandGitAlias } from '../trust/git-alias.ts';
import { reviewExec } from '../trust/grants/review.ts';
import { withPushTarget } from '../trust/push-target.ts';
import { pickLiveRun } from './pick-run.ts';
import { policyInputFor, type SourceOptions } from './rules-input.ts';

interface CheckOptions extends SourceOptions {
  line?: string;
  write?: string;
  read?: string;
  host?: string;
  run?: string;
  json?: boolean;
}

const COLOURS = { allow: 'green', prompt: 'yellow', unknown: 'cyan', deny: 'red' } as const;

async function inputOf(options: CheckOptions): Promise<PolicyInput> {
  if (options.run === undefined) return policyInputFor(options);
  const input = await callRun(await pickLiveRun(options.run), 'rules.input');
  checkMode(input.rules, options.mode ?? input.mode);
  return { ...input, mode: options.mode ?? input.mode };
}

function stepsOf(argv: string[], { line, write, read, host }: CheckOptions, { places }: PolicyInput): Iterable<Step> {
  const shell = newShell(process.cwd(), { HOME: places.home, TMPDIR: places.temp });
  const known = (text: string) => ({ text, known: true });
  if (line !== undefined) return lineSteps(line, shell);
  if (read !== undefined) return [{ kind: 'read', path: resolve(read) }];
  if (host !== undefined) {
    const target = parseTarget(host.trim(), 443);
    if (!target)
      throw new Failure(`"${plainLine(host)}" is not a host. Give a name or an address, with or without :PORT.`);
    return [{ kind: 'network', target }];
  }
  if (write !== undefined)
    return [{ kind: 'write', target: known(write), operation: 'open', cwd: shell.cwd, truncates: true }];
  return commandSteps(argv.map(known), [], shell, false);
}

function findingText({ decision, subject, reason, rule, grant, quiet, outranked, notes }: Finding): string {
  const isColoured = process.stdout.isTTY && process.stdout.hasColors();
  const label = decision.padEnd(8);
  const granted = [
    grant?.network ? ['the network'] : [],
    grant?.sockets ?? [],
    grant?.writes ?? [],
    grant?.reads ?? [],
  ].flat();
  const details = [
    rule ? `${reason} (${rule})` : reason,
    ...(granted.length > 0 ? [`granted: ${granted.join(', ')}`] : []),
    ...outranked.map((other) => `outranked: ${other.decision} at ${other.rule}`),
    ...(quiet ? ['a routine probe: the refusal is not announced'] : []),
    ...notes,
  ];
  return [
    (isColoured ? styleText(COLOURS[decision], label) : label) + subject,
    ...details.map((text) => `        ${plainLine(text)}`),
  ].join('\n');
}

export async function check(argv: string[], options: CheckOptions): Promise<void> {
  const asked = [argv[0], options.line, options.write, options.read, options.host].filter((text) => text !== undefined);
  if (asked.length !== 1 || asked[0]?.trim() === '') {
    throw new Failure('check takes one of: -- COMMAND [ARG]..., -c LINE, --write PATH, --read PATH, or --host NAME.');
  }
  const input = await inputOf(options);
  const checkStep = createChecker(input, async (policy, _input, { request, env }) => {
    const expanded = expandGitAlias(policy, request, env);
    if (expanded === 'shell') return { verdict: asGitAlias(policy, request, () => env, policy.judge(request)) };
    return reviewExec(policy, input, { request: withPushTarget(expanded ?? request, env), env });
  });
  const steps: Finding[] = [];
  for (const step of stepsOf(argv, options, input)) steps.push(...(await checkStep(step)));
  const deciding = strictest(steps);
  const decision = deciding?.decision ?? 'allow';
  process.exitCode = decision === 'allow' ? 0 : 1;

  if (options.json) return console.log(JSON.stringify({ ...deciding, decision, mode: input.mode, steps }));
  for (const finding of steps) console.log(findingText(finding));
  if (steps.length !== 1) console.log(`\nIn ${input.mode} mode, the whole: ${decision}.`);
  if (decision === 'allow' && steps.some(({ kind }) => kind === 'command')) {
    console.log('Whatever else a program starts, writes or connects to is judged as it runs.');
  }
}
