// What a git alias expands to. Git starts the expansion as a command of its own, which is judged and granted in its turn.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { isOption } from '../policy/arguments.ts';
import { nameOf } from '../policy/paths.ts';
import type { CommandRequest, Policy, Verdict } from '../policy/types.ts';
import { readGitSettings } from './git-config.ts';

const MAX_DEPTH = 8;
const WORD = /(?:[^\s'"]|'[^']*'|"[^"]*")+/g;
const TAKES_VALUE = /^(?:-[Cc]|--(?:git-dir|work-tree|namespace|config-env|attr-source))$/;

/** Undefined if it names no alias. One that starts with `!` is a line for the shell. */
function expandOnce(request: CommandRequest, env: string[]): string[] | 'shell' | undefined {
  const { argv } = request;
  let [at, cwd] = [1, request.cwd];
  const given: string[] = [];
  for (; isOption(argv[at] ?? ''); at += TAKES_VALUE.test(argv[at] ?? '') ? 2 : 1) {
    if (argv[at] === '-C') cwd = resolve(cwd, argv[at + 1] ?? '');
    if (argv[at] === '-c') given.push(argv[at + 1] ?? '');
  }
  // Git ignores an alias that has the name of one of its commands.
  const isCommand = (folder: string) => existsSync(resolve(request.realPath, `../${folder}/git-${argv[at]}`));
  if (['.', '../lib/git-core', '../libexec/git-core'].some(isCommand)) return undefined;
  const variables = Object.fromEntries(env.map((pair) => pair.split(/=(.*)/s, 2)));
  const key = `alias.${argv[at]}=`.toLowerCase();
  const text = [...readGitSettings(cwd, variables, true).settings, ...given]
    .findLast((setting) => setting.toLowerCase().startsWith(key))
    ?.slice(key.length);
  if (!text || text[0] === '!') return text ? 'shell' : undefined;
  const words = (text.match(WORD) ?? []).map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
  return argv.toSpliced(at, 1, ...words);
}

/** The command that an alias comes to. A name that a rule decides on is not looked up. */
export function expandGitAlias(
  policy: Policy,
  request: CommandRequest,
  env: string[],
): CommandRequest | 'shell' | undefined {
  if (nameOf(request.path) !== 'git') return undefined;
  let expanded: CommandRequest | undefined;
  for (let depth = 0; depth < MAX_DEPTH; depth++) {
    const current = expanded ?? request;
    const argv = policy.judge(current).source === 'mode' ? expandOnce(current, env) : undefined;
    if (argv === 'shell') return argv;
    if (!argv) break;
    expanded = { ...request, argv };
  }
  return expanded;
}

/** For a command that the mode's list does not know. A question or a grant is left to the expansion's own start. */
export function asGitAlias(policy: Policy, request: CommandRequest, env: () => string[], verdict: Verdict): Verdict {
  if (verdict.decision === 'allow' || verdict.source !== 'mode') return verdict;
  const expanded = expandGitAlias(policy, request, env());
  const meant = expanded && expanded !== 'shell' ? policy.judge(expanded) : undefined;
  if (!expanded || meant?.decision === 'deny') return meant ?? verdict;
  return {
    decision: 'allow',
    source: 'harmless',
    rule: 'git-alias',
    reason: 'what the alias starts is judged in its turn',
  };
}
