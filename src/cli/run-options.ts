// The command line of a run. Starting one loads none of the subcommands.
import { parseArgs } from 'node:util';
import { Failure, messageOf } from '../runtime/failure.ts';
import { SIDE_RUN_VARIABLE } from '../runtime/names.ts';
import type { RunOptions } from '../runtime/run.ts';
import { plainLine } from '../text/plain.ts';

export const RUN_FLAGS = {
  mode: { type: 'string', value: 'name', help: 'the mode to start in: plan (default), ask, agent, or one of your own' },
  rules: { type: 'string', multiple: true, value: 'file', help: 'add a rules file (repeatable)' },
  profile: { type: 'string', value: 'name', help: "the agent's profile (default: picked from the command)" },
  workspace: { type: 'string', value: 'dir', help: 'the folder to guard (default: the git top level, else this one)' },
  'no-status-line': { type: 'boolean', help: "show the mode in the terminal's title alone" },
  only: {
    type: 'string',
    multiple: true,
    value: 'path[:from-to]',
    help: 'edit mode: let only these files change (repeatable, globs)',
  },
  propose: { type: 'boolean', help: 'work on a private copy, for `planguard apply` to bring over' },
  worktree: { type: 'string', value: 'name', help: 'make a git worktree and guard the agent in it' },
  gated: { type: 'boolean', help: 'no change without an approved plan, a read first, and passing checks' },
  wait: { type: 'boolean', help: 'with no terminal, let a prompt wait for `planguard answer`' },
  'fail-on-blocked': { type: 'boolean', help: 'exit with 123 if the agent exits with 0 and something was refused' },
} as const;

const ASKS_ABOUT_PLANGUARD = new Set(['-h', '--help', '-V', '--version']);

function parseFlags(args: string[]) {
  try {
    return parseArgs({ args, options: RUN_FLAGS }).values;
  } catch (error) {
    throw new Failure(`${plainLine(messageOf(error).split('. ')[0] ?? '')}. \`planguard --help\` lists the options.`);
  }
}

/** Undefined when the arguments are not those of a run. */
export function parseRunOptions(given: string[]): RunOptions | undefined {
  // No subcommand has a slash. Editors that take one wrapper program give it the agent's path first.
  const args = given[0]?.includes('/') && !given[0].startsWith('-') ? ['--', ...given] : given;
  const end = args.indexOf('--');
  if (end < 0 || !args[0]?.startsWith('-') || args.slice(0, end).some((word) => ASKS_ABOUT_PLANGUARD.has(word)))
    return undefined;
  const {
    rules = [],
    only = [],
    propose = false,
    gated = false,
    'no-status-line': noLine,
    'fail-on-blocked': failOnBlocked,
    ...rest
  } = parseFlags(args.slice(0, end));
  const command = args.slice(end + 1);
  if (command.length === 0) throw new Failure('there is no command after `--`. For example: planguard -- claude');
  return {
    ...rest,
    command,
    rules,
    only,
    propose,
    gated,
    failOnBlocked,
    statusLine: !noLine,
    side: SIDE_RUN_VARIABLE in process.env,
  };
}
