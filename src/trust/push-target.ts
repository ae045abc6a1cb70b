// Where a `git push` goes, told from the repository's files: running git here would run what its config names.
import { basename, join, resolve } from 'node:path';
import { isOption } from '../policy/arguments.ts';
import type { CommandRequest } from '../policy/types.ts';
import { type Environment, readGitFile, readGitSettings } from './git-config.ts';

/** For a remote whose HEAD was never fetched. */
const USUAL_DEFAULTS = ['main', 'master', 'trunk'];
const TAKES_VALUE = /^(?:-o|--push-option|--recurse-submodules)$/;
/** Options that add no ref to the push. */
const PLAIN =
  /^(?:-[uqv46]+|-o.*|--|--no-[\w-]+|--(?:force-with-lease|force-if-includes|set-upstream|quiet|verbose|progress|porcelain|atomic|verify|thin|signed|follow-tags|ipv[46]|push-option|recurse-submodules)(?:=.*)?)$/s;

/** Undefined unless it is a push whose refs its operands, or else the present branch, name. */
function readPush({ argv, cwd: start }: CommandRequest, env: Environment) {
  const args = basename(argv[0] ?? '') === 'git-push' ? ['push', ...argv.slice(1)] : argv.slice(1);
  const [settings, operands]: [string[], string[]] = [[], []];
  let cwd = start;
  for (let word = args.shift(); word !== 'push'; word = args.shift()) {
    if (word === '-C') cwd = resolve(cwd, args.shift() ?? '');
    else if (word === '-c') settings.push(args.shift() ?? '');
    else if (word !== '--no-pager' && word !== '-P') return undefined;
  }
  for (let word = args.shift(); word !== undefined; word = args.shift()) {
    if (!isOption(word)) operands.push(word);
    else if (!PLAIN.test(word)) return undefined;
    else if (TAKES_VALUE.test(word)) args.shift();
  }
  const { git, common, settings: saved } = readGitSettings(cwd, env);
  settings.unshift(...saved);
  const branch = /^ref: refs\/heads\/([^.].*)/.exec(readGitFile(join(git, 'HEAD')))?.[1];
  return { common, branch, settings, remote: operands[0], refspecs: operands.slice(1) };
}

/** True only for a push that surely goes to other branches than the remote's default one. */
function sparesDefaultBranch(request: CommandRequest, env: Environment): boolean {
  const push = readPush(request, env);
  if (!push) return false;
  const { common, branch, settings, refspecs } = push;
  const setting = (key: string) => settings.findLast((one) => one.startsWith(`${key}=`))?.slice(key.length + 1);
  const keys = [`branch.${branch}.pushremote`, 'remote.pushdefault', `branch.${branch}.remote`];
  const remote = push.remote ?? keys.map(setting).find(Boolean) ?? 'origin';
  const head = readGitFile(join(common, 'refs/remotes', remote, 'HEAD')).trim();
  const prefix = `ref: refs/remotes/${remote}/`;
  const defaults = head.startsWith(prefix) ? [head.slice(prefix.length)] : USUAL_DEFAULTS;
  const style = setting('push.default');
  // An included file is not read, and may choose the upstream.
  const followsUpstream = /^(?:upstream|tracking)$/.test(style ?? '') || settings.some((one) => /^include/.test(one));

  const targetsOf = (refspec: string): (string | undefined)[] => {
    if (refspec.includes(':')) return [refspec.slice(refspec.lastIndexOf(':') + 1)];
    if (setting(`remote.${remote}.push`)) return [undefined];
    const name = refspec === 'HEAD' || refspec === '@' ? branch : refspec;
    return [name, ...(followsUpstream ? [setting(`branch.${name}.merge`) ?? name] : [])];
  };
  if (refspecs.length === 0 && style === 'matching') return false;
  return (refspecs.length > 0 ? refspecs : ['HEAD']).flatMap(targetsOf).every((target) => {
    const name = target?.replace(/^(?:refs\/)?heads\//, '');
    return name && !/\*|^(?:refs\/|HEAD$|tag$)/.test(name) && !defaults.includes(name);
  });
}

/** Until it is told otherwise, the policy takes every push for one to the default branch. */
export function withPushTarget(request: CommandRequest, env: string[]): CommandRequest {
  const variables = Object.fromEntries(env.map((pair) => pair.split(/=(.*)/s, 2)));
  return sparesDefaultBranch(request, variables) ? { ...request, sparesDefaultBranch: true } : request;
}
