// A tmux server of the test's own.
import { onTestFinished } from 'vitest';

/** `session` holds the arguments of `new-session`. `tmux(...)` runs a command, and gives its output. */
export async function startTmuxServer(box, name, session) {
  const socket = box.path(`../${name}`);
  const client = ['tmux', '-S', socket, '-f', '/dev/null'];
  const tmux = async (...args) => (await box.run([...client, ...args])).stdout;
  await tmux('new', '-d', ...session);
  onTestFinished(() => tmux('kill-server'));
  return { socket, client, tmux };
}
