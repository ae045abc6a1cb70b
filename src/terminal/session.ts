import { rawTermios, readTermios, readWindowSize, writeTermios, writeWindowSize } from '../linux/termios.ts';
import type { Run } from '../runtime/run.ts';
import type { Terminal } from '../runtime/ui.ts';
import { plainLine } from '../text/plain.ts';
import { InputDecoder } from './input.ts';
import { bindingsOf, type Key, matches } from './keys.ts';
import { drain, flushed, openPty, readFrom, reopenTerminal, writeTo } from './streams.ts';

export function createSession(_options: { statusLine: boolean }): Terminal {
  const pty = openPty();
  const termios = readTermios(0) as Buffer;
  writeTermios(pty.slave, termios);
  const resize = () => writeWindowSize(pty.master, readWindowSize(1));
  resize();
  process.on('SIGWINCH', resize);
  let run: Run | undefined;
  let asking: ((key: Key) => void) | undefined;
  const [toUser, toAgent] = [writeTo(reopenTerminal(1)), writeTo(pty.master)];
  const show = (bytes: Buffer) => void (toUser.write(Buffer.from(bytes)) || fromAgent.pause());
  const fromAgent = readFrom(pty.master, show);
  toUser.on('drain', () => fromAgent.resume());
  const decoder = new InputDecoder((inputs) => {
    for (const input of inputs) {
      if (input.kind === 'key' && asking) asking(input.key);
      else if (input.kind === 'key' && matches(input.key, bindingsOf().flip)) void run?.flip();
      else {
        if (input.kind === 'key' && input.key.name === 'enter') run?.events.emit('userPrompt');
        toAgent.write(input.bytes);
      }
    }
  });
  const fromUser = readFrom(reopenTerminal(0), (bytes) => decoder.push(bytes));
  writeTermios(0, rawTermios(termios));
  const notify = (message: string) => void toUser.write(`\r\n${plainLine(message)}\r\n`);
  return {
    interactive: true,
    device: pty.device,
    choose: ({ title, choices }) =>
      new Promise((resolve) => {
        notify(`${title} ${choices.map(({ key, label }) => `${key} ${label}`).join(', ')}. Enter confirms`);
        let picked: string | undefined;
        asking = ({ name }) => {
          if (name !== 'enter') picked = name;
          else {
            asking = undefined;
            resolve(choices.find(({ key }) => key === picked)?.id);
          }
        };
      }),
    input: async () => undefined,
    show: async () => {},
    notify,
    setStatus() {},
    addPanelAction() {},
    lend: (work) => work(),
    sendToAgent: (text) => void toAgent.write(`${text}\r`),
    screenText: async () => '',
    attach(attached) {
      run = attached;
    },
    async suspend() {
      writeTermios(0, termios);
      process.kill(0, 'SIGTSTP');
      writeTermios(0, rawTermios(termios));
      resize();
    },
    async close() {
      drain(pty.master, show);
      await flushed(toUser);
      for (const stream of [toUser, toAgent, fromUser, fromAgent]) stream.destroy();
      writeTermios(0, termios);
    },
  };
}
