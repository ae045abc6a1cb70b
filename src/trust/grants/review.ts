// The last word on a command that a rule would give a grant. The broker and `planguard check` both come here.
import { basename } from 'node:path';
import { NotReading } from '../../policy/grammars/fault.ts';
import { onlyAsksForHelp } from '../../policy/grammars/match.ts';
import type { Grammar } from '../../policy/grammars/schema.ts';
import type { PolicyInput } from '../../policy/input.ts';
import type { CommandRequest, Policy, Verdict } from '../../policy/types.ts';
import { createReach, type Reach } from '../own-files.ts';
import { findProgram, type Program, runsOnly } from '../program.ts';
import { scriptRequest } from '../script.ts';
import { checkEnvironment } from './environment.ts';
import { loadGrammar, loadRuntimes } from './grammars.ts';
import type { Permit, Review, Starter } from './permit.ts';
import { checkReading } from './reading.ts';

interface Case {
  policy: Policy;
  request: CommandRequest;
  env: string[];
  reach: Reach;
  starter?: Starter;
  addedArguments?: Permit['addedArguments'];
}

const NOT_OWN = 'the run could have written this program';

/** Returns why the command is not known to only read, if it isn't. */
async function faultOf(command: Case, program: Program | undefined, grammar: Grammar | undefined, args: string[]) {
  const { environment, runtimes } = loadRuntimes();
  // With no grammar to say so, a binary may have any interpreter built in.
  const named = [program?.runtime, grammar?.runtime].flatMap((name) => runtimes[name ?? ''] ?? []);
  const languages = grammar || named.length > 0 ? named : Object.values(runtimes);
  const rules = [...languages, ...(grammar ? [grammar] : [])].map((source) => source.environment);
  try {
    if (grammar)
      command.addedArguments = await checkReading(grammar, args, command.env, command.reach, command.starter);
    checkEnvironment([environment, ...rules], command.env, command.reach);
    return undefined;
  } catch (error) {
    if (error instanceof NotReading) return error.message;
    throw error;
  }
}

/** A program may go by its file's name or by argv[0], so the rule must hold for each. */
function namesAgree(policy: Policy, request: CommandRequest, rule: string): boolean {
  const [name = '', ...args] = request.argv;
  if (basename(name) === basename(request.path)) return true;
  return [request.path, name].every(
    (path) => policy.judge({ ...request, argv: [path, ...args], path, realPath: path }).grant?.rule === rule,
  );
}

/** `judged` is the request that got the verdict: the command itself, or the script that it interprets. */
async function reviewGrant(command: Case, judged: CommandRequest, verdict: Verdict): Promise<Review> {
  const { grant, ...plain } = verdict;
  if (!grant) return { verdict };
  const { policy, reach } = command;
  const args = judged.argv.slice(1);
  const grammar = grant.grammar === undefined ? undefined : loadGrammar(grant.grammar);
  const program = findProgram(command.request, reach);
  const fault = await faultOf(command, program, grammar, args);
  if (fault !== undefined && grammar) {
    const unchecked = { ...judged, grammarFault: fault };
    const other = policy.judge(unchecked);
    // What the user's own rule grants needs no grammar.
    if (other.grant) return reviewGrant(command, unchecked, { ...other, decision: verdict.decision });
    if (onlyAsksForHelp(args)) return { verdict: plain };
    const isModesOwn = other.decision === 'deny' && other.source === 'mode';
    return { verdict: isModesOwn ? { ...other, reason: `${fault}. ${grammar.hint}` } : other };
  }
  if (fault !== undefined || !program) return { verdict: plain, withheld: fault ?? NOT_OWN };
  if (!namesAgree(policy, judged, grant.rule)) return { verdict: plain, withheld: 'it runs under another name' };
  const variables = { ...program.variables };
  for (const [name, value] of Object.entries(grammar?.set ?? {}))
    variables[name] = value === '$SHARED_TEMPS' ? reach.sharedTemps.join(':') : value;
  // A writing mode lets SQL write, so it adds no read-only transaction, and such a grant ends with the mode.
  const { restricted } = policy.mode;
  const dependsOnMode = reach.dependsOnMode || (!restricted && command.addedArguments !== undefined);
  const addedArguments = grammar && restricted ? command.addedArguments : undefined;
  return { verdict, permit: { ...program, variables, addedArguments, grant, judged, dependsOnMode, encrypted: false } };
}

/** A helper that the granted program needs shares its grant. */
async function reviewHelper(command: Case, { permit, direct }: Starter): Promise<Permit | undefined> {
  const { request, reach } = command;
  const [name, args] = [basename(request.path), request.argv.slice(1)];
  const helpers = permit.grant.grammar === undefined ? [] : loadGrammar(permit.grant.grammar).helpers;
  const helper = helpers.find((entry) => (direct || !entry.direct) && entry.command.test([name, ...args].join(' ')));
  const script = scriptRequest(request);
  const isListed = (path: string) => permit.grant.helpers?.includes(basename(path));
  const isUsersHelper = isListed(name) || (script && isListed(script.path) && runsOnly(request, script, reach));
  if ((!helper && !isUsersHelper) || basename(request.argv[0] ?? '') !== name) return undefined;

  const program = findProgram(request, reach);
  const grammar = helper && loadGrammar(helper.grammar ?? 'helper');
  if (!program || (await faultOf(command, program, grammar, helper?.grammar ? args : [])) !== undefined)
    return undefined;
  const dependsOnMode = permit.dependsOnMode || reach.dependsOnMode;
  const encrypted = permit.encrypted || (helper?.encrypted ?? false);
  return { ...permit, ...program, addedArguments: undefined, dependsOnMode, encrypted };
}

/** `starter` is the granted process that this command descends from, if there is one. */
export async function reviewExec(
  policy: Policy,
  input: PolicyInput,
  request: CommandRequest,
  env: string[],
  starter?: Starter,
): Promise<Review> {
  const command = { policy, request, env, starter, reach: createReach(policy, input, request.cwd) };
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

  const script = verdict.decision === 'allow' ? scriptRequest(request) : undefined;
  if (!script || !runsOnly(request, script, command.reach)) return { verdict };
  const { decision, ...scriptVerdict } = policy.judge(script);
  // A script that needs the user's yes has had it when it holds the grant already, on its way through `env`.
  const lineOf = ({ path, argv }: CommandRequest) => [path, ...argv.slice(1)].join('\0');
  const hasYes = decision === 'prompt' && starter !== undefined && lineOf(starter.permit.judged) === lineOf(script);
  if (decision !== 'allow' && !hasYes) return { verdict };
  // The interpreter may run in any case. Only the grant depends on the script.
  const review = await reviewGrant(command, script, { ...scriptVerdict, decision: 'allow' });
  return review.permit ? review : { verdict, withheld: review.withheld };
}
