// Runs a command in a real PTY as the sandbox's user, and shows its output on a terminal emulator.
import { chownSync, closeSync, readdirSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { statOf } from '../../src/linux/processes.ts';
import { readTermios, writeWindowSize } from '../../src/linux/termios.ts';
import { createEmulator as createModel } from '../../src/terminal/libraries.ts';
import { drain, openPty, readFrom, writeTo } from '../../src/terminal/streams.ts';
import { planguardBin, until } from './sandbox.js';

/** How long after its end a command's watchdog or children may still change the screen. */
const LAST_WORDS = 10_000;

export const KEYS = { flip: '\x1c', panel: '\x1e', enter: '\r', escape: '\x1b', up: '\x1b[A', down: '\x1b[B' };

export function createEmulator(columns, rows) {
  return createModel(columns, rows, 5000);
}

export function linesOf(emulator, { scrollback = false } = {}) {
  const buffer = emulator.buffer.active;
  const first = scrollback ? 0 : buffer.baseY;
  const length = buffer.baseY + emulator.rows - first;
  return Array.from({ length }, (_, row) =>
    buffer
      .getLine(first + row)
      .translateToString(true)
      .trimEnd(),
  );
}

const STYLES = ['Bold', 'Dim', 'Italic', 'Underline', 'Blink', 'Inverse', 'Invisible', 'Strikethrough'];

/** The top rows with every cell's colours and style, and the cursor, for comparing two screens. */
export function cellsOf(emulator, rows = emulator.rows) {
  const buffer = emulator.buffer.active;
  const lines = Array.from({ length: rows }, (_, row) => {
    let [text, last] = ['', ''];
    for (let column = 0; column < emulator.cols; column++) {
      const cell = buffer.getLine(buffer.baseY + row).getCell(column);
      if (cell.getWidth() === 0) continue;
      const styles = STYLES.filter((style) => cell[`is${style}`]());
      // Of a blank, only the background shows.
      const isBlank = !cell.getChars().trim() && !cell.isInverse() && !cell.isUnderline() && !cell.isStrikethrough();
      const colours = isBlank ? [-1, cell.getBgColor()] : [cell.getFgColor(), cell.getBgColor(), ...styles];
      const look = colours.join().replace(/^-1,-1$/, '');
      text += (look === last ? '' : `<${look}>`) + (cell.getChars() || ' ');
      last = look;
    }
    return text.trimEnd();
  });
  return { screen: buffer.type, cursor: [buffer.cursorY, buffer.cursorX], lines };
}

/** Other options, such as `env` and `cwd`, go to `box.start`. */
export function startInTerminal(box, argv, { columns = 80, rows = 24, ...options } = {}) {
  const pty = openPty();
  if (box.identity.uid) chownSync(pty.device, box.identity.uid, box.identity.gid);
  writeWindowSize(pty.master, { columns, rows, width: 0, height: 0 });
  const emulator = createEmulator(columns, rows);
  const chunks = [];
  const receive = (bytes) => {
    chunks.push(Buffer.from(bytes));
    emulator.write(chunks.at(-1));
  };
  const [reader, writer] = [readFrom(pty.master, receive), writeTo(pty.master)];
  emulator.onData((reply) => writer.write(reply));
  // The bash that starts the command would drop it.
  const prompt = options.env?.PS1 ? ['env', `PS1=${options.env.PS1}`] : [];
  // A session leader that opens a terminal gets it as its controlling one.
  const child = box.start(['bash', '-c', 'exec "$@" <>"$0" >&0 2>&0', pty.device, ...prompt, ...argv], {
    ...options,
    detached: true,
    stdio: 'ignore',
  });
  let open = true;
  let endedAt = Number.POSITIVE_INFINITY;

  const terminal = {
    child,
    emulator,
    /** `pause()` and `resume()` it to be a slow terminal. */
    reader,
    /** Every byte that the terminal has received. */
    output: () => Buffer.concat(chunks),
    termios: () => readTermios(pty.slave),
    type: (keys) => void writer.write(keys),
    paste: (text) => terminal.type(`\x1b[200~${text}\x1b[201~`),
    lines: (options) => linesOf(emulator, options),
    text: (options) => terminal.lines(options).join('\n'),
    statusLine: () => terminal.lines().at(-1),
    resize(columns, rows) {
      emulator.resize(columns, rows);
      writeWindowSize(pty.master, { columns, rows, width: 0, height: 0 });
    },
    /** Waits until the screen holds a string, matches a pattern or passes a check. */
    waitFor(wanted, timeout) {
      const check =
        typeof wanted === 'function' ? wanted : (text) => (wanted.test ? wanted.test(text) : text.includes(wanted));
      const what = () => `${wanted} on this screen:\n${terminal.text()}`;
      const checkWhileAlive = () => {
        const result = check(terminal.text());
        if (!result && Date.now() - endedAt > LAST_WORDS) throw new Error(`the command ended before ${what()}`);
        return result;
      };
      return until(checkWhileAlive, what, timeout);
    },
    waitForMode: (mode) => terminal.waitFor(() => terminal.statusLine().trim().startsWith(mode.toUpperCase())),
    /** Waits for a question that takes keys, and picks the choice with that letter. */
    async answer(letter) {
      await terminal.waitFor('Enter confirms');
      const asked = terminal.text();
      terminal.type(letter + KEYS.enter);
      await terminal.waitFor((text) => text !== asked);
    },
    /** As when the window is closed. */
    hangUp() {
      if (!open) return;
      open = false;
      reader.destroy();
      writer.destroy();
      closeSync(pty.master);
      closeSync(pty.slave);
    },
    /** The command's `{ status, signal }`, once its last output is on the screen. */
    done: child.done.then(async ({ status, signal }) => {
      if (open) drain(pty.master, receive);
      await new Promise((resolve) => emulator.write('', resolve));
      endedAt = Date.now();
      return { status, signal };
    }),
  };
  onTestFinished(async () => {
    terminal.hangUp();
    // A run that is still ending would write in the sandbox while that is removed.
    const inSession = (stat) => stat?.session === child.pid && stat.state !== 'Z';
    await until(() => !readdirSync('/proc').map(Number).filter(Boolean).map(statOf).some(inSession), '', 3000).catch(
      () => {},
    );
  });
  return terminal;
}

export function planguardInTerminal(box, args, options) {
  return startInTerminal(box, [planguardBin, ...args], options);
}
