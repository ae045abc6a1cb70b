import { isTerminal } from '../linux/files.ts';
import { say } from '../runtime/say.ts';
import type { Terminal } from '../runtime/ui.ts';
import { plainLine } from '../text/plain.ts';
import type { TerminalOptions } from './session.ts';

/** With no terminal the three streams pass through, and there is nobody to ask. */
const passThrough: Terminal = {
  interactive: false,
  hasScreen: false,
  device: undefined,
  choose: async () => undefined,
  input: async () => undefined,
  show: async () => {},
  notify: (message) => say(`planguard: ${plainLine(message)}`),
  setStatus() {},
  addPanelAction() {},
  lend: (work) => work(),
  sendToAgent() {},
  screenText: async () => '',
  attach() {},
  suspend: async () => void process.kill(process.pid, 'SIGTSTP'),
  close: async () => {},
};

export async function openTerminal(options: TerminalOptions): Promise<Terminal> {
  if (!isTerminal(0) || !isTerminal(1)) return passThrough;
  const { createSession } = await import('./session.ts');
  return createSession(options);
}
