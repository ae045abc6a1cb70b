// One `[[allow]]`, `[[deny]]` or like table as a rule. What could never match is an error, since a deny rule that
// silently misses is worse than none.
import { combinationsOf, expandBraces } from '../policy/globs.ts';
import { hostPattern } from '../policy/host-names.ts';
import type { Effect, Origin, Rule } from '../policy/input.ts';
import type { Failure } from '../runtime/failure.ts';
import type { RuleTable } from './schema.ts';
import { splitWords } from './words.ts';

type Fail = (key: keyof RuleTable | undefined, problem: string) => Failure;

const MAX_WORDS = 256;
const MAX_ALTERNATIVES = 1000;
const ADDRESS = /^(\*|[\da-f.:*?[\]{},-]*:[\d*?[\]{},-]+)$/;
/** Such as `db:5432`, but not the IPv6 prefix `fd00:*`. */
const HEX_HOST_NAME = /^(?![\da-f]{4}:\*$)[\d.-]*[a-f][\da-f.-]*:[^:]*$/;
const SUBJECTS = ['command', 'write', 'read', 'socket', 'address', 'host', 'mcp'] as const;
const FOR_HOOK = ['write', 'socket', 'network'];
const NEED_COMMAND = [
  'except',
  'with',
  'only_default_branch',
  'max_operands',
  'exact',
  'network',
  'helpers',
  'variables',
  'grammar',
] as const;

export function listOf(value: string | string[] | undefined): string[] | undefined {
  return value === undefined ? undefined : [value].flat().map((text) => text.trim());
}

/** An upper bound, found without expanding anything. */
function alternativesIn(glob: string): number {
  if (/\{[^{}]*\.\.[^{}]*\}/.test(glob) && !/\{[^{}]*,/.test(glob)) return Infinity;
  if (glob.split('{').length > 11) return Infinity;
  const groups = glob.split('{').slice(1);
  const isNested = /\{[^}]*\{/.test(glob);
  const sizes = groups.map((group) => (isNested ? glob : (group.split('}')[0] as string)).split(',').length);
  return sizes.reduce((product, size) => product * size, 1);
}

function checkBraces(texts: string[], key: keyof RuleTable, fail: Fail): void {
  let total = 0;
  for (const text of texts.filter((one) => one.includes('{'))) {
    total += alternativesIn(text.replace(/\\./gs, ''));
    if (total > MAX_ALTERNATIVES) {
      throw fail(
        key,
        `with "${text}" the rule has a range or more than ${MAX_ALTERNATIVES} alternatives. Use * or [0-9].`,
      );
    }
  }
}

function commandsOf(table: RuleTable, key: 'command' | 'except', fail: Fail): string[][] | undefined {
  return listOf(table[key])?.flatMap((text) => {
    const words = splitWords(text);
    if (typeof words === 'string') throw fail(key, `"${text}" ${words}.`);
    if (words.length > MAX_WORDS) throw fail(key, `a command may have ${MAX_WORDS} words at most.`);
    if (key === 'command' && /^(-|\w+=)/.test(words[0] as string)) {
      throw fail(
        key,
        `"${text}" does not start with a program. Each item of a list is a whole command, such as "git push".`,
      );
    }
    return combinationsOf(words.map(expandBraces));
  });
}

function globsOf(
  table: RuleTable,
  key: 'write' | 'read' | 'socket' | 'address' | 'mcp',
  fail: Fail,
): string[] | undefined {
  return listOf(table[key])?.flatMap((glob) => {
    const wrong = (problem: string) => fail(key, `"${glob}" ${problem}`);
    if (glob === '') throw wrong('is blank.');
    if (/^!|[!@+]\(.*\)/.test(glob)) throw wrong('is a negated or extended glob. Use a [[deny]] rule, or {a,b}.');
    if (/^~[^/]/.test(glob) && key !== 'mcp') throw wrong("names another user's home. Give the whole path.");
    if (/\\\w/.test(glob.replaceAll('\\\\', '')) && (key === 'write' || key === 'read'))
      throw wrong('has a backslash between its parts. Use /.');
    if (key === 'mcp' && /^mcp__[^/]*$/.test(glob)) throw wrong("is an agent's name for a tool. Write SERVER/TOOL.");
    if (key === 'mcp' && !/[/*]/.test(glob)) throw wrong(`is not SERVER/TOOL. For all its tools, write "${glob}/*".`);
    if (key === 'address' && (!ADDRESS.test(glob) || HEX_HOST_NAME.test(glob))) {
      throw wrong('is not IP-ADDRESS:PORT, such as "127.0.0.1:5432". For a name, use "host".');
    }
    const globs = expandBraces(glob).filter(Boolean);
    // The brackets of `[::1]:80` are no set.
    return key === 'address' ? globs.map((one) => one.replace(/^\[([^\]]*:[^\]]*)\]:/, '$1:')) : globs;
  });
}

function hostsOf(table: RuleTable, fail: Fail): string[] | undefined {
  if (table.host !== undefined && table.address !== undefined)
    throw fail('host', '"host" can\'t share a rule with "address". Write two rules.');
  return listOf(table.host)
    ?.flatMap(expandBraces)
    .map((text) => {
      const pattern = hostPattern(text);
      if (pattern) return pattern;
      throw fail(
        'host',
        `"${text}" is not a host. Write "example.com", "*.example.com" or "example.com:8443", with no scheme or path.`,
      );
    });
}

function checkKeys(table: RuleTable, effect: Effect, fail: Fail): void {
  const subjects = SUBJECTS.filter((key) => table[key] !== undefined);
  if (table.hook !== undefined) {
    const others = [...subjects, ...NEED_COMMAND].filter((key) => table[key] !== undefined);
    const stray = others.find((key) => !FOR_HOOK.includes(key));
    if (stray || others.length === 0) throw fail(stray ?? 'hook', `"hook" goes with one of: ${FOR_HOOK.join(', ')}.`);
    return;
  }
  if (subjects.length === 0) throw fail(undefined, `this [[${effect}]] needs one of: ${SUBJECTS.join(', ')}.`);
  if (table.operations && (table.command || !table.write))
    throw fail('operations', '"operations" goes with "write" alone.');
  if (table.command === undefined) {
    const stray = NEED_COMMAND.find((key) => table[key] !== undefined);
    if (stray) throw fail(stray, `"${stray}" needs a "command" in the same rule.`);
    return;
  }
  const grants: string[] = effect === 'allow' ? ['write', 'read', 'socket'] : effect === 'quiet' ? [] : ['read'];
  const extra = subjects.slice(1).find((key) => !grants.includes(key));
  if (extra) throw fail(extra, `"${extra}" can't share this [[${effect}]] with "command". Write two rules.`);
}

export function compileRule(
  table: RuleTable,
  identity: { id: string; origin: Origin; effect: Effect },
  fail: Fail,
): Rule {
  checkKeys(table, identity.effect, fail);
  for (const key of [...SUBJECTS, 'except', 'with'] as const) checkBraces(listOf(table[key]) ?? [], key, fail);
  const rule: Rule = {
    ...identity,
    commands: commandsOf(table, 'command', fail),
    except: commandsOf(table, 'except', fail),
    with: listOf(table.with)?.flatMap(expandBraces),
    onlyDefaultBranch: table.only_default_branch,
    maxOperands: table.max_operands,
    exact: table.exact,
    writes: globsOf(table, 'write', fail),
    reads: globsOf(table, 'read', fail),
    operations: table.operations,
    sockets: globsOf(table, 'socket', fail),
    addresses: globsOf(table, 'address', fail),
    hosts: hostsOf(table, fail),
    tools: globsOf(table, 'mcp', fail),
    network: table.network,
    hook: table.hook,
    grammar: table.grammar,
    helpers: listOf(table.helpers),
    variables: listOf(table.variables),
    modes: listOf(table.modes),
    roles: table.roles,
    workspace: table.workspace,
    reason: table.reason?.trim().replace(/\s+/g, ' ').replace(/\.$/, '') || undefined,
    final: table.final,
    onlyTightens: table.only_tightens,
  };
  if (rule.workspace !== undefined && !/^~?\/|^~$/.test(rule.workspace)) {
    throw fail('workspace', '"workspace" must start with / or ~/.');
  }
  return rule;
}
