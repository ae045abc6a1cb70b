// The process that becomes the agent.
import { readFileSync, writeSync } from 'node:fs';
import { NR, syscall } from '../linux/system.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { confineAndExecute } from '../supervisor/confine.ts';
import { LAUNCH_CHANNEL, type LaunchFailure } from '../supervisor/launch-plan.ts';

try {
  const plan = readFileSync(LAUNCH_CHANNEL, 'utf8');
  // With no plan, the supervisor has given up the start.
  if (plan !== '') confineAndExecute(JSON.parse(plan));
} catch (error) {
  const failure: LaunchFailure =
    error instanceof Failure
      ? { message: error.message, exitStatus: error.exitStatus }
      : {
          message: `the guard could not be set up: ${messageOf(error)}. \`planguard doctor\` checks this machine.`,
          exitStatus: 125,
        };
  writeSync(LAUNCH_CHANNEL, JSON.stringify(failure));
} finally {
  syscall(NR.exit_group, 125);
}
