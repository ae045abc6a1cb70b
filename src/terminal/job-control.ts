import { readProcText } from '../linux/files.ts';
import { signalSet } from '../linux/processes.ts';
import { SIGNAL } from '../linux/system.ts';
import { foregroundGroup, sessionLeader, suspendCharacter } from '../linux/termios.ts';

/**
 * Does what Ctrl+Z would do without planguard. The agent leads a session, so its process group is an orphan, and the
 * kernel drops the terminal's stop signal for such a group. The jobs of a shell inside the run need no help.
 */
export function stopOnSuspendCharacter(master: number, typed: Buffer): void {
  const character = suspendCharacter(master);
  if (character === undefined || !typed.includes(character)) return;
  const group = foregroundGroup(master);
  if (group <= 1 || group !== sessionLeader(master)) return;
  const status = readProcText(`${group}/status`);
  if (status === undefined) return;
  const handled = signalSet(status, 'SigCgt') | signalSet(status, 'SigIgn');
  if (handled & (1n << BigInt(SIGNAL.SIGTSTP - 1))) return;
  try {
    process.kill(-group, 'SIGSTOP');
  } catch {
    // It has just ended.
  }
}
