import { describe, expect, test } from 'vitest';
import { KEYS } from '../../support/terminal.js';
import { PROFILED_AGENTS, setUpAgent } from '../support/harness.js';
import { changes, expectChanged, expectReads, expectRefused, FILES, READS } from './script.js';

/** What people have in their rc files: programs that are not on the list, and writes. */
const BASHRC = 'mkdir -p ~/.cache/prompt; date > ~/.last-shell; ssh-agent -k >/dev/null 2>&1\n';

async function flip(terminal, mode) {
  terminal.type(KEYS.flip);
  await terminal.waitForMode(mode);
}

describe.each([...PROFILED_AGENTS, 'copilot', 'pi', 'qwen'])('%s', (name) => {
  test('headless, it reads in plan mode and changes nothing; in agent mode it makes the changes', async () => {
    const { box, model, headless } = await setUpAgent(name, { files: FILES });
    const before = box.snapshot();
    const planned = await headless([...READS, ...changes('first', 'one')]);
    expect(planned.status, planned.stderr).toBe(0);
    expectReads(planned.results, 'one');
    expect(box.snapshot()).toEqual(before);
    await expectRefused(box, 'first', planned.results);
    expect(model.heard()).toContain('You run under planguard');

    const built = await headless([...READS, ...changes('first', 'one')], { mode: 'agent' });
    expect(built.status, built.stderr).toBe(0);
    await expectChanged(box, 'first');
    expect(await box.log('--blocked')).toEqual([]);
  });

  test('on its screen, reading shows no refusal, and the hotkey lets the same process write and stops it again', async () => {
    const { box, model, interactive } = await setUpAgent(name, { files: FILES });
    box.write('../home/.bashrc', BASHRC);
    const before = box.snapshot();
    const terminal = await interactive();
    const expectTold = (mode) =>
      ['gemini', 'copilot', 'pi', 'qwen'].includes(name) ||
      expect(
        model
          .heard()
          .match(/now in \w+ mode/g)
          .at(-1),
      ).toContain(mode);

    expectReads(await terminal.turn(READS), 'one');
    expectTold('plan');
    expect(await box.log('--blocked')).toEqual([]);
    await expectRefused(box, 'first', await terminal.turn(changes('first', 'one')));
    expect(box.snapshot()).toEqual(before);

    await flip(terminal, 'agent');
    await terminal.turn(changes('second', 'one'));
    expectTold('agent');
    await expectChanged(box, 'second');

    await flip(terminal, 'plan');
    const after = box.snapshot();
    await expectRefused(box, 'third', await terminal.turn([...READS, ...changes('third', 'second')]));
    expectTold('plan');
    expect(box.snapshot()).toEqual(after);
    expect((await box.log('--all')).filter(({ detail }) => detail?.event === 'restart')).toEqual([]);
  });
});
