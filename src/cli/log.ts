import type { Command } from 'commander';
import { readRecords } from '../audit/reader.ts';
import { callRun } from '../runtime/channel.ts';
import { isLive, runFolder } from '../runtime/runs.ts';
import { commandText, plainLine } from '../text/plain.ts';
import { pickRun, RUN_OPTION } from './pick-run.ts';

export function addLogCommands(program: Command): void {
  program
    .command('log')
    .description('show what a run did and what was refused')
    .option('--blocked', 'only refusals')
    .option('--all', 'routine probes too')
    .option('--json', 'one JSON record a line')
    .option(...RUN_OPTION)
    .action(async (options) => {
      const run = await pickRun(options.run);
      if (isLive(run)) await callRun(run, 'flush').catch(() => {});
      for (const record of readRecords(runFolder(run.id))) {
        if ((record.quiet && !options.all) || (options.blocked && record.decision !== 'deny')) continue;
        const text = [
          record.time,
          record.mode,
          record.decision,
          record.kind,
          record.path,
          commandText(record.argv ?? []),
        ];
        console.log(options.json ? JSON.stringify(record) : plainLine(text.join(' ')));
      }
    });
}
