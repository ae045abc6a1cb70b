import { expect, test } from 'vitest';
import { PROJECT, withPlanCommands, writesPlan } from '../../plans/support.js';
import { setUpAgent } from '../support/harness.js';

test.each([
  ['claude', ['-c']],
  ['codex', ['resume', '--last']],
])('%s %s is offered the plan of its conversation, and hears of it with the next message', async (name, args) => {
  const { box, interactive, model } = await setUpAgent(name, { files: PROJECT });
  withPlanCommands(box);
  const first = await interactive();
  await first.turn([{ shell: writesPlan() }]);
  first.child.kill('SIGTERM');
  await first.done;
  await box.plan('approve', '--yes');

  const term = await interactive({ args, wait: false });
  await term.waitFor('Carry on with the approved plan?');
  await term.answer('y');
  await term.waitForMode('build');
  await term.waitFor('End of turn 1.');
  await term.turn([{ shell: 'echo fixed > src/a.js' }]);
  expect(model.heard()).toContain('The user approved the plan');
  expect(box.read('src/a.js')).toBe('fixed\n');
});
