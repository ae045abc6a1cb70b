import { type Command, Option } from 'commander';
import { RUN_OPTION } from './pick-run.ts';
import { collect } from './repeatable.ts';

const FILTERS = ['all', 'blocked', 'follow', 'since', 'until', 'kind', 'mode', 'path'];

export function addLogCommands(program: Command): void {
  program
    .command('log')
    .description('show what a run did, and what was refused')
    .option('--blocked', 'only refusals')
    .option('--all', 'also the routine: probes, scratch files and the agent state')
    .option('-f, --follow', 'go on until the run ends')
    .option('--json', 'one JSON record a line')
    .option('--since <time>', 'from an age (10m, 2h, 3d), a time of day (14:30) or a date')
    .option('--until <time>', 'up to such a time')
    .option('--kind <kinds>', 'only these kinds: command, write, network, mode, plan, ...', collect)
    .option('--mode <modes>', 'only what happened in these modes', collect)
    .option('--path <path>', 'only this file, folder or glob', collect)
    .addOption(new Option('--why <path>', 'tell which command and plan changed a file').conflicts(FILTERS))
    .addOption(
      new Option('--runs', "list this workspace's runs; with --all, those of every workspace").conflicts([
        ...FILTERS.slice(1),
        'why',
        'run',
      ]),
    )
    .option(...RUN_OPTION)
    .action(async (options) => (await import('./show-log.ts')).showLog(options));

  program
    .command('report')
    .description('write a run as one HTML page')
    .option('--out <file>', "where to write it, or - for stdout (default: in the run's folder)")
    .option(...RUN_OPTION)
    .action(async (options) => (await import('./show-log.ts')).writeReport(options));
}
