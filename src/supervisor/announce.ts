// Calls the user to a waiting prompt.
import { spawn } from 'node:child_process';
import { isatty } from 'node:tty';
import { maskSecrets } from '../audit/mask.ts';
import type { WaitingPrompt } from '../runtime/answers.ts';
import type { Run } from '../runtime/run.ts';
import { say } from '../runtime/say.ts';
import type { Terminal } from '../runtime/ui.ts';
import { shorten } from '../text/plain.ts';
import { OwnPrograms } from '../trust/unguarded.ts';

/** A burst of questions calls once. */
const QUIET_MS = 5000;
const MAX_TEXT = 200;

/** Whether it was sent. */
function notifyDesktop(run: Run, text: string): boolean {
  const { DBUS_SESSION_BUS_ADDRESS, DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION } = process.env;
  if (SSH_CONNECTION || !(DBUS_SESSION_BUS_ADDRESS || DISPLAY || WAYLAND_DISPLAY)) return false;
  const own = new OwnPrograms([run.workspace, run.policyInput.places.workspace]);
  const program = own.find('notify-send');
  if (!program) return false;
  // The body is markup, and notify-send reads escapes in it.
  const body = text.replace(/[&<>\\]/g, (found) => `&#${found.charCodeAt(0)};`);
  spawn(program, ['--app-name=planguard', '--', 'planguard is waiting for you', body], {
    cwd: '/',
    env: own.env,
    stdio: 'ignore',
  })
    .on('error', () => {})
    .unref();
  return true;
}

/** Terminals ignore the forms that are not theirs, but some know two. */
function terminalNotification(text: string): string {
  const { KITTY_WINDOW_ID, VTE_VERSION, TERM = '' } = process.env;
  const plain = text.replaceAll(';', ',');
  if (KITTY_WINDOW_ID || TERM.includes('kitty')) return `\x1b]99;;planguard: ${plain}\x1b\\`;
  if (VTE_VERSION || /^(foot|rxvt)/.test(TERM)) return `\x1b]777;notify;planguard;${plain}\x1b\\`;
  return `\x1b]9;planguard: ${plain}\x1b\\`;
}

export function announcer(run: Run, terminal: Terminal): (prompt: WaitingPrompt) => void {
  let last = Number.NEGATIVE_INFINITY;
  return ({ title, answers }) => {
    const text = shorten(maskSecrets(title), MAX_TEXT);
    let alert = '';
    if (performance.now() - last > QUIET_MS) {
      last = performance.now();
      alert = `\x07${notifyDesktop(run, text) ? '' : terminalNotification(text)}`;
    }
    if (terminal.alert) return terminal.alert(alert);
    const words = answers.map(({ answer }) => answer).join('|');
    say(`planguard: waiting: ${text} Answer with: planguard answer ${words} --run ${run.id}${isatty(2) ? alert : ''}`);
  };
}
