// The words that each profile gives for a first prompt, for resuming and for a question are ones that its agent takes.
import { describe, expect, test } from 'vitest';
import { composeLaunch } from '../../../src/agents/launch.ts';
import { loadCatalog, pickProfile, questionCommand } from '../../../src/agents/profiles.ts';
import { recipeFor } from '../../agents/support.js';
import { planguardBin, until } from '../../support/sandbox.js';
import { startInTerminal } from '../../support/terminal.js';
import { PROFILED_AGENTS, setUpAgent } from '../support/harness.js';

const guarded = (argv) => [planguardBin, '--', ...argv];

async function reopened(argv, opening) {
  const { profile } = pickProfile(await loadCatalog(), argv);
  return guarded(composeLaunch(recipeFor(profile, argv), { modes: [], ...opening }).argv);
}

describe.each(PROFILED_AGENTS)('%s', (name) => {
  test('headless, it starts afresh, resumes, and answers a question from stdin', async () => {
    const { box, model, argv } = await setUpAgent(name);
    const original = argv({ guarded: false, prompt: 'the-old-prompt' });
    await box.run(await reopened(original, { prompt: '- the-plan' }));
    const resumed = await box.run(await reopened(original, { prompt: '- carry-on', resume: true }));
    expect(model.heard(), resumed.stderr).toMatch(/the-plan.*carry-on/);
    expect(model.heard()).not.toContain('the-old-prompt');

    const answered = await box.run(guarded(await questionCommand(original)), { input: 'the-question' });
    expect(JSON.stringify([model.requests, model.sideRequests]), answered.stderr).toContain('the-question');
    expect(answered.stdout).toMatch(/Done|Untitled/);
  });

  test('on its screen, it starts with a prompt and resumes with another', async () => {
    const { box, model, argv } = await setUpAgent(name);
    const original = argv({ guarded: false });
    for (const opening of [{ prompt: '- the-plan' }, { prompt: '- carry-on', resume: true }]) {
      model.add({ text: `Heard ${opening.prompt}` });
      const terminal = startInTerminal(box, await reopened(original, opening), { columns: 100, rows: 40 });
      await terminal.waitFor(`Heard ${opening.prompt}`);
      await until(
        async () => (await box.sh(`grep -rqs --exclude-dir=planguard 'Heard ${opening.prompt}' ~`)).status === 0,
      );
      terminal.hangUp();
      await terminal.done;
    }
    expect(model.heard()).toMatch(/the-plan.*carry-on/);
  });
});
