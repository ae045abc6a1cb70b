// The subcommands and the help.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { recoverInterrupted } from '../checkpoints/recover.ts';
import { Failure } from '../runtime/failure.ts';
import { packageFolder } from '../runtime/folders.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { commandText } from '../text/plain.ts';
import { addBtwCommands } from './btw.ts';
import { addChangesCommands } from './changes.ts';
import { addCompletionsCommands } from './completions.ts';
import { addLogCommands } from './log.ts';
import { addMcpCommands } from './mcp.ts';
import { addPlanCommands } from './plan.ts';
import { addRulesCommands } from './rules.ts';
import { RUN_FLAGS } from './run-options.ts';
import { addStatusCommands } from './status.ts';

const EXAMPLES = `
Keys during a run:
  Ctrl+\\   flip between plan mode and the writing mode
  Ctrl+^   open the panel: modes, refusals, checkpoints, the plan

Examples:
  planguard -- claude                      plan read-only, and flip when you are ready
  planguard --mode agent -- codex          start with writing allowed
  planguard --only src/app.js -- gemini    let one file change
  planguard --propose -- opencode          work on a copy; then planguard diff, planguard apply
  planguard mode agent                     flip from another terminal
  planguard log --blocked                  see what was refused
  planguard check -c 'git push | tee log'  ask what a command line would meet
  planguard rewind                         undo the run's last changes`;

/** A mistake in a subcommand's arguments has nothing to do with starting a run. */
function pointToOwnHelp(parent: Command, words = parent.name()): void {
  for (const command of parent.commands) {
    const line = `${words} ${command.name()}`;
    command.showHelpAfterError(`\`${line} --help\` shows how to use it.`);
    pointToOwnHelp(command, line);
  }
}

function createProgram(): Command {
  const program = new Command('planguard')
    .usage(
      '[options] -- COMMAND [ARG]...\n       planguard /path/to/agent [ARG]...\n       planguard <command> [options]',
    )
    .description('Run any coding agent with a plan mode that the kernel enforces.')
    .version(JSON.parse(readFileSync(join(packageFolder, 'package.json'), 'utf8')).version)
    .enablePositionalOptions()
    .addHelpText('after', EXAMPLES)
    .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'planguard:')) })
    .showHelpAfterError('To guard a program, put -- before it: planguard -- claude. `planguard --help` shows all.')
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 125));
  for (const [name, flag] of Object.entries(RUN_FLAGS))
    program.option(`--${name}${'value' in flag ? ` <${flag.value}>` : ''}`, flag.help);
  program.hook('preAction', async (_, action) => {
    const stray = program.options.find((option) => program.getOptionValueSource(option.attributeName()) === 'cli');
    if (stray)
      throw new Failure(
        `${commandText([stray.long ?? ''])} before \`${action.name()}\` belongs to a run. Put a command's options after its name.`,
      );
    // Nothing that the run asks for may finish an apply.
    if (!process.env[INSIDE_VARIABLE] && !action.opts().for) await recoverInterrupted();
  });
  for (const add of [
    addStatusCommands,
    addRulesCommands,
    addLogCommands,
    addChangesCommands,
    addPlanCommands,
    addBtwCommands,
    addMcpCommands,
    addCompletionsCommands,
  ]) {
    add(program);
  }
  pointToOwnHelp(program);
  return program;
}

export async function runProgram(args: string[]): Promise<void> {
  // A reader that has seen enough, as `head` has, is no failure.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 125));
  await createProgram().parseAsync(args, { from: 'user' });
}
