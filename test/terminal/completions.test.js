import { describe, expect, test } from 'vitest';
import { createSandbox, hasProgram, installed } from '../support/sandbox.js';
import { startInTerminal } from '../support/terminal.js';

const SHELLS = {
  bash: { argv: ['bash', '--norc'], load: 'eval "$(planguard completions bash)"' },
  zsh: { argv: ['zsh', '-f'], load: 'autoload compinit; compinit -uD; eval "$(planguard completions zsh)"' },
  fish: {
    argv: ['fish', '--no-config'],
    load: 'set fish_autosuggestion_enabled 0; planguard completions fish | source',
  },
};

const CASES = [
  ['planguard doct', 'planguard doctor'],
  ['planguard --no-st', 'planguard --no-status-line'],
  ['planguard --mode pl', 'planguard --mode plan'],
  ['planguard --mode=as', 'planguard --mode=ask'],
  ['planguard mode ag', 'planguard mode agent'],
  ['planguard rules tru', 'planguard rules trust'],
  ['planguard log --bl', 'planguard log --blocked'],
  ['planguard completions z', 'planguard completions zsh'],
  ['planguard --rules te', 'planguard --rules team.toml'],
  ['planguard --mode plan --rul', 'planguard --mode plan --rules'],
  ['planguard -- sha256s', 'planguard -- sha256sum'],
];

describe.each(Object.entries(SHELLS))('%s', (name, { argv, load }) => {
  test.skipIf(!hasProgram(name))('completes commands, options, their values, and the wrapped command', async () => {
    const box = createSandbox({ files: { 'team.toml': '' } });
    const terminal = startInTerminal(box, argv, { env: { PATH: `${installed}/bin:${box.env.PATH}` }, columns: 120 });
    terminal.type(`${load}; echo loaded-$HOME\r`);
    await terminal.waitFor(`loaded-${box.home}`);
    for (const [typed, completed] of CASES) {
      terminal.type(`\x15${typed}\t`);
      await terminal.waitFor((text) => text.trimEnd().endsWith(completed), 20_000);
    }
    expect(terminal.text()).not.toMatch(/error|not found/i);
  });
});
