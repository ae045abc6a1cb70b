// The words that each profile gives for a first prompt, for resuming and for a question are ones that its agent takes.
import { describe, expect, test } from 'vitest';
import { composeLaunch } from '../../../src/agents/launch.ts';
import { loadCatalog, pickProfile, questionCommand } from '../../../src/agents/profiles.ts';
import { recipeFor, writeProfile } from '../../agents/support.js';
import { planguardBin, until } from '../../support/sandbox.js';
import { PROFILED_AGENTS, setUpAgent } from '../support/harness.js';

const PLAN = '# Change it\n\n## Steps\n1. Edit it.\n\n## Files\n- a.txt\n\n## Verification\n- `true`\n';
const FAST_MODELS = {
  claude: 'haiku',
  codex: 'gpt-5.5',
  gemini: 'gemini-2.5-flash',
  opencode: 'anthropic/claude-haiku-4-5',
};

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

  test('on its screen, an approval switches its arguments and resumes the conversation', async () => {
    const { box, model, interactive } = await setUpAgent(name, { files: { 'a.txt': 'one\n' } });
    writeProfile(box, name, `[modes]\nbuild = ["--model", "${FAST_MODELS[name]}"]`);
    const terminal = await interactive();
    await terminal.turn([{ write: '.planguard/plans/it.md', content: PLAN }]);
    await terminal.waitFor((screen) => !/esc (to )?(interrupt|cancel)/.test(screen));
    model.add({ text: 'Building now.' });
    await until(async () => (await box.planguard(['plan', 'approve', '--yes'])).status === 0);
    await terminal.waitFor('Building now.', 120_000);
    expect(model.heard()).toMatch(/message-1.*The user approved the plan/);
    expect((await box.log()).filter(({ argv }) => argv?.includes(FAST_MODELS[name]))).not.toEqual([]);
  });
});
