// A suggested rule is saved and tried: the refused line then works, or no rule is offered.
import { expect, test } from 'vitest';
import { installProgram, startServer } from '../agents/support.js';
import { createSandbox } from '../support/sandbox.js';

async function suggested(box, line, options) {
  await box.guarded(line, options);
  return (await box.planguard(['rules', 'suggest', '--save'])).stdout;
}

test('one round is enough for a made-up name, a lock, a database and a client', async () => {
  const box = createSandbox({ files: { '../home/.tool/settings': '', '../home/.tool/runs/keep': '' } });
  installProgram(box, 'glab', `#!/usr/bin/env node\nfetch('${await startServer()}').then(() => console.log('sent'))`);
  const lines = [
    'echo > ~/.tool/runs/$(cat /proc/sys/kernel/random/uuid).json',
    'echo > ~/.tool/settings.lock && echo new > ~/.tool/settings',
    'echo > ~/.tool/state.db && echo > ~/.tool/state.db-journal',
    'glab issue close 3',
  ];
  const all = lines.map((line) => `(${line}) >/dev/null; printf $?`).join('; ');
  expect(await suggested(box, all)).not.toMatch(/No rule|^write.*[\da-f]{8}/m);
  expect((await box.guarded(all)).stdout).toBe('0000');
});

test('what no rule would make work gets the reason instead', async () => {
  const box = createSandbox({ git: true });
  box.write('fetch.js', `#!/usr/bin/env node\nfetch('${await startServer()}')`, 0o755);
  const text = await suggested(box, 'git commit -m x; echo > .git/hooks/pre-commit; ./fetch.js');
  expect(text).toMatch(/No rule can allow: run git commit -m x: it changes files/);
  expect(text).toMatch(/No rule can allow: write \.git\/hooks\/pre-commit: it runs by itself later/);
  expect(text).not.toMatch(/^(command|write) =/m);
});

test('a move and an edit in place get rules for what they were after, and none for a temp name', async () => {
  const box = createSandbox({ files: { 'src/a': 'a\n', 'src/b': '', 'lib/c': 'c\n', d: '' } });
  const line = 'cd src; sed -i s/a/x/ a; printf $?; mv b ../lib; printf $?; cd ..; mv d e; printf $?';
  const text = await suggested(box, `${line}; echo > lib/sedAb12Cd`);
  expect(text).toContain('No rule can allow: write lib/sedAb12Cd: its name is another each time');
  expect(text).not.toMatch(/^write.*sed/m);
  expect((await box.guarded(line)).stdout).toBe('000');
});
