import { Argument, type Command } from 'commander';
import type { HookEvent } from '../agents/hook-settings.ts';
import { Failure, messageOf } from '../runtime/failure.ts';

/** The status with which a hook stops a tool. At the start of a turn it would drop the user's message. */
const BLOCK = 2;

export function addAgentsCommands(program: Command): void {
  program
    .command('hook', { hidden: true })
    .description('answer a hook of the agent in this run')
    .addArgument(new Argument('<event>').choices(['turn', 'tool']))
    .action(async (event: HookEvent) => {
      const { runHook } = await import('../agents/hooks.ts');
      try {
        process.stdout.write(`${await runHook(event)}\n`);
      } catch (error) {
        throw new Failure(messageOf(error), event === 'tool' ? BLOCK : 1);
      }
    });
}
