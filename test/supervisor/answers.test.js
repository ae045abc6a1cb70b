import { lexer } from 'marked';
import { expect, test } from 'vitest';
import { createSandbox, planguardBin, until } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';

const waitingPrompt = (box, about) =>
  until(async () => {
    const { prompt } = JSON.parse((await box.planguard(['status', '--json'])).stdout || '{}');
    return prompt?.title.includes(about) && prompt;
  });

function asking() {
  const box = createSandbox();
  box.rules('[[prompt]]\ncommand = "uname"');
  return box;
}

test('with --wait a prompt waits for the answer from outside, and only from there', async () => {
  const box = asking();
  const shell = await box.shell({ flags: ['--wait'] });
  expect((await box.planguard(['answer', 'yes'])).stderr).toContain('no prompt is waiting');
  await shell.send('uname -s & first=$!');
  await waitingPrompt(box, 'uname -s');
  expect((await shell.send(`${planguardBin} answer yes`)).stderr).toMatch(/only the user|refused/);
  expect((await box.planguard(['status'])).stdout).toMatch(
    /prompt 1 +Allow the agent to run uname -s\?.*answer always/s,
  );

  // The run swaps the prompt that the user has seen for another.
  await shell.send('kill -9 $first; uname -m &');
  await until(() => shell.err.includes('waiting: Allow the agent to run uname -m'));
  await until(async () => (await box.planguard(['answer', 'maybe'])).stderr.includes('prompt 1 is no longer waiting'));
  expect((await box.planguard(['answer', 'yes'])).status).toBe(1);
  await waitingPrompt(box, 'uname -m');
  expect((await box.planguard(['answer', 'maybe'])).stderr).toContain('takes: no, yes, run, always');
  await box.planguard(['answer', 'no']);
  expect((await shell.send('wait $!')).status).toBe(126);

  const twice = shell.send('uname; uname');
  await waitingPrompt(box, 'uname?');
  await box.planguard(['answer', 'run']);
  expect((await twice).stdout).toBe('Linux\nLinux\n');
});

test('on a terminal a prompt rings and notifies, through no notifier that a run could write', async () => {
  const box = asking();
  const notifier = (log) => `#!/bin/sh\necho "$@" > ${box.folder}/${log}\n`;
  box.write('bin/notify-send', notifier('planted'), 0o755);
  const start = (folders) =>
    planguardInTerminal(box, ['--', 'bash', '-c', 'uname "<b>"; echo status=$?'], {
      env: { DBUS_SESSION_BUS_ADDRESS: 'disabled:', PATH: [...folders.map(box.path), box.env.PATH].join(':') },
    });
  box.write('../home/bin/notify-send', notifier('own'), 0o755);
  const term = start(['bin', '../home/bin']);
  await until(() => box.exists('../own') && box.read('../own').includes("uname '&#60;b&#62;'"));
  await box.planguard(['answer', 'no']);
  await term.waitFor('status=126');
  expect(term.output().toString()).toContain('\x07');
  expect(box.exists('../planted')).toBe(false);

  const remote = planguardInTerminal(box, ['--', 'bash', '-c', 'uname; true']);
  await until(() => remote.output().includes('\x07\x1b]9;planguard: Allow the agent to run uname?'));
});

test('--fail-on-blocked changes only a 0 after a refusal', async () => {
  const box = createSandbox();
  const statuses = ['echo > a; true', 'echo > a; exit 7', 'true'].map((line) =>
    box.guarded(line, { flags: ['--fail-on-blocked'] }),
  );
  expect((await Promise.all(statuses)).map(({ status }) => status)).toEqual([123, 7, 0]);
});

test("a job's summary gets the run in Markdown, where the agent's text stays text", async () => {
  const box = createSandbox();
  const file = box.write('summary.md', 'earlier\n');
  const name = '````\n# x ![a](b) <img src=c>';
  await box.guarded(`echo > '${name}'; echo > ~/'${name}'; echo '<b>' >> summary.md`, {
    mode: 'agent',
    env: { GITHUB_STEP_SUMMARY: file },
  });
  const parts = lexer(box.read(file)).filter(({ type }) => type !== 'space');
  expect(parts.map(({ type }) => type)).toEqual([
    'paragraph',
    'heading',
    'paragraph',
    'heading',
    'code',
    'heading',
    'code',
  ]);
  expect([parts[0].text, parts[1].text]).toEqual(['earlier', 'planguard: blocked 2 actions']);
  expect([parts[4].text, parts[6].text]).toEqual([
    expect.stringContaining('<img src=c>'),
    expect.stringContaining('![a](b)'),
  ]);
});
