import { type Command, Option } from 'commander';
import { RUN_OPTION } from './pick-run.ts';

const YES = ['-y, --yes', "don't ask"] as const;

export function addChangesCommands(program: Command): void {
  program
    .command('checkpoint')
    .description('mark the present state of a live run, to rewind to later')
    .argument('[name]', 'a name to rewind to')
    .option('--list', "list the run's checkpoints")
    .option(...RUN_OPTION)
    .action(async (name, options) => (await import('./rewind.ts')).checkpoint(name, options));

  program
    .command('rewind')
    .description("undo the run's changes since a checkpoint")
    .argument('[checkpoint]', 'its name or number (default: the latest with changes after it)')
    .option('--git', 'also move branches, tags and the index back')
    .option(...YES)
    .option(...RUN_OPTION)
    .action(async (wanted, options) => (await import('./rewind.ts')).rewindCommand(wanted, options));

  program
    .command('kept')
    .description('list what rewinds and applies replaced, or copy it out')
    .argument('[number]', 'one entry of the list')
    .argument('[paths...]', 'only these files or folders of it')
    .option('--to <folder>', 'copy the files there')
    .addOption(new Option('--drop', 'delete the files for good, to free their space').conflicts('to'))
    .option(...YES)
    .action(async (number, paths, options) => (await import('./kept.ts')).keptCommand(number, paths, options));

  program
    .command('diff')
    .description('show what a run changed or proposes, as a patch')
    .argument('[checkpoint]', 'its name or number (default: the start)')
    .option('--stat', 'only the files, and how many lines changed')
    .option('--ignored', 'also build output that git ignores')
    .addOption(new Option('--color [when]', 'when to use colour').choices(['auto', 'always', 'never']).preset('always'))
    .option('--no-color', 'no colour')
    .option('--no-pager', 'print straight to the terminal')
    .addOption(new Option('--for <reader>').hideHelp())
    .option(...RUN_OPTION)
    .action(async (wanted, options) => (await import('./diff.ts')).showDiff(wanted, options));

  program
    .command('apply')
    .description('bring a proposal into the workspace, all or nothing')
    .argument('[paths...]', 'only these files or folders')
    .option(...YES)
    .option('--no-branch', "don't bring over the proposal's commits, stashes and tags")
    .option('--no-merge', 'refuse a file that you changed too, even in other lines')
    .option(...RUN_OPTION)
    .action(async (paths, options) => (await import('./apply.ts')).applyCommand(paths, options));

  program
    .command('discard')
    .description('drop a proposal; `kept` still has its changes')
    .addOption(new Option(...YES).hideHelp())
    .option(...RUN_OPTION)
    .action(async (options) => (await import('./apply.ts')).discardCommand(options));
}
