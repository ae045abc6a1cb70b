// The built program in a real PTY: bytes, size, job control, and the state that the terminal is left in.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createSandbox, planguardBin, until } from '../support/sandbox.js';
import { KEYS, planguardInTerminal, startInTerminal } from '../support/terminal.js';

const guarded = (box, line, flags = [], options = {}) =>
  planguardInTerminal(box, [...flags, '--', 'bash', '-c', line], options);

/** An agent that reads raw input up to a full stop, and then shows what `filter` makes of it. */
async function recorder(box, length, filter) {
  const terminal = guarded(box, `stty raw -echo; echo ready; head -c ${length} | ${filter}; read -r`);
  await terminal.waitFor('ready');
  return terminal;
}

async function userShell(box) {
  const terminal = startInTerminal(box, ['bash', '--norc', '-i'], { env: { PS1: 'outer> ', PG: planguardBin } });
  await terminal.waitFor('outer>');
  return terminal;
}

describe('bytes', () => {
  test('the last output and the exit status arrive, run after run', async () => {
    const text = Array.from({ length: 500 }, (_, at) => `${at}`.padEnd(39, '.')).join('\n');
    const box = createSandbox({ files: { text } });
    for (let run = 0; run < 5; run++) {
      const terminal = guarded(box, 'cat text; exit 7');
      expect((await terminal.done).status).toBe(7);
      expect(terminal.output().toString()).toContain(text.replaceAll('\n', '\r\n'));
    }
  });

  test('every byte value passes, and CJK printed one byte at a time', async () => {
    const all = Buffer.from(Array.from({ length: 1024 }, (_, at) => at % 256));
    const box = createSandbox({ files: { all } });
    const slowly = [...Buffer.from('名前 ✓')].map((byte) => `printf '\\x${byte.toString(16)}'; sleep 0.02`).join('; ');
    const terminal = guarded(box, `stty raw; sleep 0.1; cat all; printf '\\n'; ${slowly}`);
    await terminal.done;
    expect(terminal.output().includes(Buffer.concat([all, Buffer.from('\n名前 ✓')]))).toBe(true);
  });

  test('a terminal that stops reading holds the agent back, and then gets everything', async () => {
    const box = createSandbox();
    const terminal = guarded(box, 'echo ready; read -r; touch started; seq 400000; touch finished', [
      '--mode',
      'agent',
    ]);
    await terminal.waitFor('ready');
    terminal.reader.pause();
    terminal.type('\r');
    await until(() => box.exists('started'));
    expect((await box.planguard(['status'])).status).toBe(0);
    expect(box.exists('finished')).toBe(false);
    terminal.reader.resume();
    await terminal.done;
    const numbers = Array.from({ length: 400000 }, (_, at) => `${at + 1}\r\n`).join('');
    expect(terminal.output().includes(numbers)).toBe(true);
  });

  test("Shift+Enter, the mouse and a 1 MB paste that holds the hotkey's byte arrive exactly", async () => {
    const box = createSandbox();
    const input = `\x1b[13;2u\x1b[<0;5;5M\x1b[200~${'line \x1c\x1e名\r\x1b[92;5u'.repeat(60_000)}\x1b[201~`;
    const terminal = await recorder(box, Buffer.byteLength(input), 'sha1sum');
    terminal.type(input);
    await terminal.waitFor(createHash('sha1').update(input).digest('hex'));
    expect((await box.log()).filter(({ kind }) => kind === 'mode')).toEqual([]);
  });

  test('the hotkey flips once in each encoding, and nothing reaches the agent', async () => {
    const box = createSandbox();
    const terminal = await recorder(box, 2, 'od -An -c');
    terminal.type('a');
    const keys = [['\x1c'], ['\x1b[92', ';5u', '\x1b[92;5:3u'], ['\x1b[27;5', ';92~']];
    for (const [index, pieces] of keys.entries()) {
      for (const piece of pieces) {
        terminal.type(piece);
        await new Promise((resolve) => setTimeout(resolve, 20));
      }
      await terminal.waitForMode(index % 2 ? 'plan' : 'agent');
    }
    terminal.type('b');
    await terminal.waitFor(/a +b/);
    expect((await box.log()).filter(({ kind }) => kind === 'mode')).toHaveLength(3);
  });

  test("the terminal's replies arrive, with the agent's own height in a size report", async () => {
    const terminal = await recorder(createSandbox(), 16, "tr -d '\\033'");
    terminal.type('\x1b[5;7R\x1b[8;24;80t');
    await terminal.waitFor('[5;7R[8;23;80t');
  });

  test("the agent gets the user's terminal settings, and no descriptor of either terminal's", async () => {
    const box = createSandbox();
    const line = 'stty -a | grep -o " erase = ^H"; ls /proc/self/fd | xargs; stty size';
    const both = 'stty erase ^H; bash -c "$1"; "$0" -- bash -c "$1"';
    const terminal = startInTerminal(box, ['bash', '-c', both, planguardBin, line]);
    await terminal.done;
    const [erase, descriptors, , ...guardedLines] = terminal.lines().slice(0, 6);
    expect([erase, ...guardedLines]).toEqual([' erase = ^H', erase, descriptors, '23 80']);
  });
});

describe('job control', { tags: 'terminal-timing' }, () => {
  test('resize, Ctrl+Z, resize, fg: a usable shell, then the agent at the new size', async () => {
    const terminal = await userShell(createSandbox());
    terminal.type(`$PG -- bash -c 'while echo size $(stty size); do read -r; done'\r`);
    await terminal.waitFor('size 23 80');
    terminal.resize(70, 20);
    await terminal.waitForMode('plan');
    await terminal.waitFor((text) => text.includes('size 19 70') || terminal.type('\r'));
    terminal.type('\x1a');
    await terminal.waitFor('Stopped');
    terminal.resize(60, 30);
    terminal.type('seq 40; echo outer $(stty size)\r');
    await terminal.waitFor('outer 30 60');
    await terminal.waitFor(() => terminal.lines().at(-1) === 'outer>');
    expect(terminal.text({ scrollback: true })).not.toContain('PLAN');
    terminal.type('fg\r');
    await terminal.waitForMode('plan');
    terminal.type('\r');
    await terminal.waitFor('size 29 60');
  });

  test('a full-screen agent that stops itself gets its screen back', async () => {
    const terminal = await userShell(createSandbox());
    terminal.type(
      `$PG -- bash -c 'printf "\\e[?1049h\\e[?1000h\\e[3;3Hcan""vas"; read -rs; kill -TSTP 0; printf +back; read -r'\r`,
    );
    await terminal.waitFor('canvas');
    terminal.type('\r');
    await terminal.waitFor('Stopped');
    expect([terminal.emulator.buffer.active.type, terminal.emulator.modes.mouseTrackingMode]).toEqual([
      'normal',
      'none',
    ]);
    terminal.type('fg\r');
    await terminal.waitFor('canvas+back');
    expect([terminal.lines()[2], terminal.emulator.modes.mouseTrackingMode]).toEqual(['  canvas+back', 'vt200']);
  });

  test("Ctrl+Z and Ctrl+C in a guarded shell act on that shell's job", async () => {
    const terminal = planguardInTerminal(createSandbox(), ['--', 'bash', '--norc'], { env: { PS1: 'inner> ' } });
    await terminal.waitFor('inner>');
    terminal.type(`bash -c 'echo job $((1 + 1)); trap "echo again" CONT; while :; do sleep 0.05; done'\r`);
    await terminal.waitFor('job 2');
    terminal.type('\x1a');
    await terminal.waitFor('Stopped');
    terminal.type('fg\r');
    await terminal.waitFor(/^again$/m);
    terminal.type('\x03');
    await terminal.waitFor(/\^C\ninner>/);
    terminal.type('exit 5\r');
    expect((await terminal.done).status).toBe(5);
  });

  test('closing the window ends the run', async () => {
    const terminal = guarded(createSandbox(), 'echo pid $$.; while :; do echo more >&2; read -r; done 2>/dev/null');
    await terminal.waitFor(/pid \d+\./);
    const [, pid] = /pid (\d+)/.exec(terminal.text());
    terminal.hangUp();
    await terminal.done;
    expect(() => readFileSync(`/proc/${pid}/cmdline`)).toThrow('ENOENT');
  });
});

describe('the terminal is restored', () => {
  const TAKE_OVER = `printf '\\e[>1u\\e[?1049h\\e[>5u\\e[>4;2m\\e[?1003h\\e[?1006h\\e[?2004h\\e[?1004h\\e[?25l\\e[?1h\\e[41m'; stty raw`;

  test.each([
    ['the agent is killed', 'agent', 'SIGKILL', false],
    ['planguard is terminated', 'planguard', 'SIGTERM', false],
    ['planguard is killed', 'planguard', 'SIGKILL', false],
    ['the agent is killed under the panel', 'agent', 'SIGKILL', true],
  ])('when %s', async (_, target, signal, withPanel) => {
    const box = createSandbox();
    // The outer shell stays, as a user's would, and shows the next line in the terminal as it was left.
    const outer = 'echo earlier; read -r; "$0" -- bash -c "$1" <&0 & echo $! > pid; wait; read -r; seq 30; read -r';
    const terminal = startInTerminal(box, [
      'bash',
      '-c',
      outer,
      planguardBin,
      `${TAKE_OVER}; echo pid $$.; exec sleep 600`,
    ]);
    await terminal.waitFor('earlier');
    const [termios, modes] = [terminal.termios(), { ...terminal.emulator.modes }];
    terminal.type('\r');
    await terminal.waitFor(/pid \d+\./);
    const pids = { agent: /pid (\d+)/.exec(terminal.text())[1], planguard: box.read('pid') };
    expect(terminal.emulator.modes.mouseTrackingMode).toBe('any');
    terminal.type(withPanel ? KEYS.panel : KEYS.flip);
    await (withPanel ? terminal.waitFor('Esc close') : terminal.waitForMode('agent'));
    const start = terminal.output().length;
    process.kill(Number(pids[target]), signal);

    await until(() => terminal.termios().equals(termios));
    await terminal.waitFor((text) => text.includes('earlier') && !/PLAN|AGENT/.test(text));
    expect(terminal.emulator.modes).toEqual(modes);
    expect(terminal.output().subarray(start).toString()).toMatch(
      /\x1b\[<1u.*\x1b\[\?1049l.*\x1b\[<1u.*\x1b\[>4m.*\x1b\[\?25h/s,
    );
    terminal.type('\r');
    await terminal.waitFor(() => terminal.lines().includes('30') && terminal.emulator.buffer.active.cursorY === 23);
  });

  test('when the command does not exist', async () => {
    const terminal = planguardInTerminal(createSandbox(), ['--', 'no-such-agent']);
    const termios = terminal.termios();
    expect((await terminal.done).status).toBe(127);
    expect([terminal.termios(), terminal.statusLine()]).toEqual([termios, '']);
    expect(terminal.text()).toContain('no-such-agent');
  });
});
