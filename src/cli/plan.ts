import type { Command } from 'commander';
import { RUN_OPTION } from './pick-run.ts';

const actions = () => import('./plan-actions.ts');

const EXAMPLES = `
Examples:
  planguard plan show
  planguard plan revise "Leave the public API as it is"
  planguard plan approve --fresh
  planguard plan resume -- codex`;

export function addPlanCommands(program: Command): void {
  const plan = program
    .command('plan')
    .description("review, approve and verify a run's plan")
    .addHelpText('after', EXAMPLES);
  const add = (name: string, description: string): Command =>
    plan
      .command(name)
      .description(description)
      .option(...RUN_OPTION);

  add('show', 'show the plan, and what approving it allows')
    .option('--json', 'print JSON')
    .action(async (options) => (await actions()).show(options));
  add('edit', 'edit the plan in $EDITOR; the agent gets the edits').action(async (options) =>
    (await actions()).edit(options),
  );
  add('approve', 'approve the plan, and build within its scope')
    .option('--fresh', 'restart the agent with only the plan as its prompt')
    .option('--yes', 'do not ask')
    .option('--widen', 'let the plan reach past the scope whose verification failed')
    .action(async (options) => (await actions()).approve(options));
  add('revise', 'ask the agent for changes to the plan')
    .argument('<text...>', 'what should change')
    .action(async (words: string[], options) => (await actions()).revise(words.join(' '), options));
  add('reject', 'reject the plan, or withdraw its approval').action(async (options) =>
    (await actions()).reject(options),
  );
  add('verify', "run the approved plan's verification commands under the guard").action(async (options) =>
    (await actions()).verify(options),
  );
  add('resume', 'carry on with a plan from its last finished step')
    .option('-y, --yes', "don't ask before taking over a live run")
    .argument('[command...]', 'the agent to start, after -- (default: the same as before)')
    .action(async (command: string[], options) => (await actions()).resume(command, options));
}
