// The last word on a command that a rule would give a grant. The broker and `planguard check` both come here.
import { basename } from 'node:path';
import { NotReading } from '../../policy/grammars/fault.ts';
import { onlyAsksForHelp } from '../../policy/grammars/match.ts';
import type { Grammar } from '../../policy/grammars/schema.ts';
import type { PolicyInput } from '../../policy/input.ts';
import type { CommandRequest, Grant, Policy, Verdict } from '../../policy/types.ts';
import { settleLibraries } from '../libraries.ts';
import { type Program, programOf, runsOnly, scriptRequest } from '../program.ts';
import { RUNTIMES, VARIABLES_OF_ALL } from '../runtimes.ts';
import { writableRecord } from '../writable.ts';
import { settleVariables, withChanges } from './environment.ts';
import { loadGrammar } from './grammars.ts';
import type { Permit, Question, Review, Starter } from './permit.ts';
import { createReach, type Reach } from './reach.ts';
import { checkReading } from './reading.ts';

interface Case extends Question {
  policy: Policy;
  reach: Reach;
  program: Program;
}

type Start = Pick<Permit, 'variables' | 'env' | 'vouched' | 'addedArguments'>;

const NOT_OWN = `a run could have written this program (${writableRecord} lists where)`;
const NOT_INSTALLED = 'it lies neither on the PATH that the run started with, nor in a folder of root’s';

/** What the program is to start with, or why it is not known to only read. `args` are for the grammar. */
async function checkStart(
  command: Case,
  grammar: Grammar | undefined,
  args: string[],
  { variables: free }: Grant,
  isHelper = false,
): Promise<Start | string> {
  const { program, reach, starter, env: entries } = command;
  const named = RUNTIMES.filter((runtime) => runtime === program.runtime || runtime.name === grammar?.runtime);
  // With no grammar to say so, a binary may have any interpreter built in.
  const runtimes = grammar || named.length > 0 ? named : RUNTIMES;
  const sources = [...runtimes, ...(grammar ? [grammar] : [])];
  const rules = [VARIABLES_OF_ALL, ...sources.map(({ environment }) => environment)];
  const byWrapper = starter?.inPlace ? entries.filter((entry) => !starter.permit.env.includes(entry)) : [];
  const vouched = [...(starter?.permit.vouched ?? []), ...byWrapper];
  // Any variable that no grammar or rule lists may load code. A direct helper has what the granted program gave it, and
  // a writing mode runs the command as it was typed.
  const isAsTyped = !command.policy.mode.restricted || (isHelper && starter?.direct === true);
  const keepsUnlisted = grammar?.readsAnyVariable || isAsTyped;
  const loadsByPath = program.runtime?.loadsByPath || (!keepsUnlisted && !grammar && !program.runtime);
  try {
    const settled = settleVariables(
      { rules, loadsByPath, command: command.request, entries, vouched, keepsUnlisted, free },
      reach,
    );
    const addedArguments =
      grammar && (await checkReading(grammar, args, withChanges(entries, settled), reach, starter));
    const set: Record<string, string> = Object.assign({}, ...runtimes.map((runtime) => runtime.set));
    for (const [name, value] of Object.entries(grammar?.set ?? {}))
      set[name] = value === '$SHARED_TEMPS' ? reach.sharedTemps.join(':') : value;
    const variables = { ...settled, ...set };
    return {
      variables,
      addedArguments,
      env: withChanges(entries, variables),
      vouched: [...vouched, ...withChanges([], set)],
    };
  } catch (error) {
    if (error instanceof NotReading) return error.message;
    throw error;
  }
}

/** The same start, kept from libraries that a run could write, or why it can't be. */
function withOwnLibraries({ reach, request, program }: Case, start: Start): Start | string {
  const set = settleLibraries(reach.own, request, program, start.env);
  if (typeof set === 'string') return set;
  const [variables, vouched] = [{ ...start.variables, ...set }, [...start.vouched, ...withChanges([], set)]];
  return { ...start, variables, vouched, env: withChanges(start.env, set) };
}

/** A program may go by its file's name or by argv[0], so the rule must hold for each. */
function namesAgree(policy: Policy, request: CommandRequest, rule: string): boolean {
  const [name = '', ...args] = request.argv;
  if (basename(name) === basename(request.path)) return true;
  return [request.path, name].every(
    (path) => policy.judge({ ...request, argv: [path, ...args], path, realPath: path }).grant?.rule === rule,
  );
}

/** Whether the user set the program up: installed it, named its path in the rule, or has a granted one start it. */
function isSetUp({ policy, reach, starter, wasGranted }: Case, judged: CommandRequest, rule: string): boolean {
  if (starter || wasGranted || reach.own.isInstalled(judged.path)) return true;
  const elsewhere = `/proc/${basename(judged.path)}`;
  return policy.judge({ ...judged, path: elsewhere, realPath: elsewhere }).grant?.rule !== rule;
}

/** `judged` is the request that got the verdict: the command itself, or the script that it interprets. */
async function reviewGrant(command: Case, judged: CommandRequest, verdict: Verdict): Promise<Review> {
  const { grant, ...plain } = verdict;
  if (!grant) return { verdict };
  const { policy, reach, request, program } = command;
  const args = judged.argv.slice(1);
  const grammar = grant.grammar === undefined ? undefined : loadGrammar(grant.grammar);
  const start = await checkStart(command, grammar, args, grant);
  if (typeof start === 'string' && grammar) {
    const unchecked = { ...judged, grammarFault: start };
    const other = policy.judge(unchecked);
    // What the user's own rule grants needs no grammar.
    if (other.grant) return reviewGrant(command, unchecked, { ...other, decision: verdict.decision });
    if (onlyAsksForHelp(args)) return { verdict: plain };
    const isModesOwn = other.decision === 'deny' && other.source === 'mode';
    return { verdict: isModesOwn ? { ...other, reason: `${start}. ${grammar.hint}` } : other };
  }
  if (typeof start === 'string') return { verdict: plain, withheld: start };
  const binary = reach.own.binaryOf(request, program);
  if (binary === undefined) return { verdict: plain, withheld: NOT_OWN };
  if (!isSetUp(command, judged, grant.rule)) return { verdict: plain, withheld: NOT_INSTALLED };
  if (!namesAgree(policy, judged, grant.rule)) return { verdict: plain, withheld: 'it runs under another name' };
  const ready = withOwnLibraries(command, start);
  if (typeof ready === 'string') return { verdict: plain, withheld: ready };
  // A writing mode adds no read-only transaction and undoes no variable, so such a grant ends with the mode.
  const addedArguments = policy.mode.restricted ? start.addedArguments : undefined;
  const dependsOnMode = reach.dependsOnMode || !policy.mode.restricted;
  return {
    verdict,
    permit: {
      ...ready,
      addedArguments,
      binary,
      before: program.before,
      grant,
      judged,
      dependsOnMode,
      encrypted: false,
    },
  };
}

/** The script that the command runs, if that is the user's own and nothing else is loaded. */
function ownScriptOf({ request, reach }: Case): CommandRequest | undefined {
  const script = scriptRequest(request);
  return script && reach.own.file(script.path) !== undefined && runsOnly(request, script) ? script : undefined;
}

/** A helper that the granted program needs shares its grant. */
async function reviewHelper(command: Case, { permit, direct }: Starter): Promise<Permit | undefined> {
  const { request, reach, program } = command;
  const [name, args] = [basename(request.path), request.argv.slice(1)];
  const helpers = permit.grant.grammar === undefined ? [] : loadGrammar(permit.grant.grammar).helpers;
  const helper = helpers.find((entry) => (direct || !entry.direct) && entry.command.test([name, ...args].join(' ')));
  const isListed = (path: string | undefined) => path !== undefined && permit.grant.helpers?.includes(basename(path));
  const isUsersHelper = isListed(name) || isListed(ownScriptOf(command)?.path);
  if ((!helper && !isUsersHelper) || basename(request.argv[0] ?? '') !== name) return undefined;

  const binary = reach.own.binaryOf(request, program);
  const grammar = helper && loadGrammar(helper.grammar ?? 'helper');
  const start = await checkStart(command, grammar, helper?.grammar ? args : [], permit.grant, true);
  if (binary === undefined || typeof start === 'string') return undefined;
  const ready = withOwnLibraries(command, start);
  if (typeof ready === 'string') return undefined;
  const dependsOnMode = permit.dependsOnMode || reach.dependsOnMode;
  const encrypted = permit.encrypted || (helper?.encrypted ?? false);
  return { ...permit, ...ready, binary, before: program.before, dependsOnMode, encrypted };
}

export async function reviewExec(policy: Policy, input: PolicyInput, question: Question): Promise<Review> {
  const { request, starter } = question;
  const command = { ...question, policy, reach: createReach(policy, input, request.cwd), program: programOf(request) };
  const verdict = policy.judge(request);
  const mayRun = verdict.decision === 'allow' || verdict.source === 'mode';
  const shared = starter && mayRun ? await reviewHelper(command, starter) : undefined;
  if (shared) {
    const { grant } = shared;
    return {
      verdict: { decision: 'allow', source: 'rule', rule: grant.rule, reason: 'a granted command needs it', grant },
      permit: shared,
    };
  }
  if (verdict.grant) return reviewGrant(command, request, verdict);

  const script = verdict.decision === 'allow' ? ownScriptOf(command) : undefined;
  if (!script) return { verdict };
  const { decision, ...scriptVerdict } = policy.judge(script);
  // A script that needs the user's yes has had it when it holds the grant already, on its way through `env`.
  const lineOf = ({ path, argv }: CommandRequest) => [path, ...argv.slice(1)].join('\0');
  const hasYes = decision === 'prompt' && starter !== undefined && lineOf(starter.permit.judged) === lineOf(script);
  if (decision !== 'allow' && !hasYes) return { verdict };
  // The interpreter may run in any case. Only the grant depends on the script.
  const review = await reviewGrant(command, script, { ...scriptVerdict, decision: 'allow' });
  return review.permit ? review : { verdict, withheld: review.withheld };
}
