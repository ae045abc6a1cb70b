import { join } from 'node:path';
import { expect, test } from 'vitest';
import { installed } from '../../support/sandbox.js';
import { changes, expectChanged, expectRefused, FILES } from '../agents/script.js';
import { editorsModules, setUpAgent } from '../support/harness.js';

const sdk = join(editorsModules, '@anthropic-ai/claude-agent-sdk');

test.each(['library', 'wrapper'])(
  'the Claude Agent SDK drives, flips and answers through the %s',
  { retry: 0 },
  async (way) => {
    const { box, model } = await setUpAgent('claude', { files: FILES });
    box.rules('[[prompt]]\ncommand = "uname -o"');
    const planned = model.add(...changes('first', 'one').toSpliced(1, 0, { read: 'a.txt' }));
    model.add({ text: 'Planned.' }, ...changes('second', 'one'));
    const [asked] = model.add({ shell: 'uname -o' });
    const host = [
      join(installed, 'test/real/editors/sdk-host.js'),
      `${sdk}/sdk.mjs`,
      way,
      `${sdk}-linux-${process.arch}/claude`,
    ];
    const { stdout, stderr } = await box.run([process.execPath, ...host]);
    expect(stdout, stderr).toBe('["Allow the agent to run uname -o?"]\n');
    await expectRefused(
      box,
      'first',
      planned.map(({ result }) => result),
    );
    expect(box.exists('first.txt')).toBe(false);
    await expectChanged(box, 'second');
    expect(asked.result).toContain('Linux');
  },
);
