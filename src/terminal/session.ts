// A run's terminal when there is a person at it: joins the relay, the keys, the dialogs and the status line.
import { setTimeout as sleep } from 'node:timers/promises';
import { readsSecret } from '../linux/termios.ts';
import { messageOf } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import { say } from '../runtime/say.ts';
import type { PanelAction, Terminal } from '../runtime/ui.ts';
import { type Bindings, bindingsOf } from '../text/keys.ts';
import { plainLine } from '../text/plain.ts';
import { Dialogs } from './dialogs.ts';
import { InputDecoder } from './input.ts';
import { stopOnSuspendCharacter } from './job-control.ts';
import { Keyboard } from './keyboard.ts';
import { typeMessage } from './message.ts';
import { Notices } from './notices.ts';
import { usePanel } from './panel.ts';
import { questionDialog } from './question.ts';
import { RefusalList } from './refusals.ts';
import { Relay } from './relay.ts';
import { type Status, statusLine, statusTitle } from './status-line.ts';
import { lineDialog, readerDialog } from './text-dialogs.ts';

/** In milliseconds. */
const REFRESH_DELAY = 10;
const TMUX_CHECK_DELAY = 1000;
/** A bell waits for the end of the agent's frame. */
const ALERT_TRIES = 200;

export interface TerminalOptions {
  statusLine: boolean;
  /** The run's folder, so that the watchdog can restore the terminal even before `attach`. */
  folder?: string;
}

export function createSession(options: TerminalOptions): Terminal {
  let run: Run | undefined;
  let keys: Bindings = bindingsOf();
  let refreshing = false;
  let handovers: Promise<unknown> = Promise.resolve();
  let messages = Promise.resolve();
  let closing: Promise<void> | undefined;
  const parts = new Map<string, string>();
  const notices = new Notices(refresh);
  const refusals = new RefusalList();
  const actions: PanelAction[] = [];

  const decoder = new InputDecoder((inputs) => keyboard.receive(inputs));
  const relay = new Relay({
    indicator: process.env.TERM === 'dumb' ? 'none' : options.statusLine ? 'row' : 'title',
    statusLine: (width) => (run ? statusLine(status(run), width) : []),
    title: () => (run ? statusTitle(status(run)) : '[planguard]'),
    receive: (typed) => decoder.push(typed),
  });
  relay.folder = options.folder;
  const dialogs = new Dialogs({
    show(sheet) {
      if (sheet) relay.take();
      if (relay.hasTerminal) relay.overlay.show(sheet);
      relay.saveSoon();
    },
    changed: refresh,
    expired: (title) => notify(`No answer, so no: ${title}`),
  });
  const keyboard = new Keyboard(dialogs, {
    keys: () => keys,
    flip: () => reportFailure(run?.flip()),
    openPanel: () => run && reportFailure(usePanel({ run, dialogs, refusals, actions, notice: () => notices.current })),
    sent: (words) => run?.events.emit('userPrompt', readsSecret(relay.pty.master) ? undefined : words),
    filterReport: (bytes) => relay.adjustReport(bytes),
    toAgent(bytes, hasControlKey) {
      if (hasControlKey) stopOnSuspendCharacter(relay.pty.master, bytes);
      relay.sendToAgent(bytes);
    },
  });

  function status(run: Run): Status {
    return {
      mode: run.policy.mode,
      flipTarget: run.flipTarget(),
      keys,
      blocked: refusals.total,
      latest: refusals.latest,
      parts: [...parts.values()],
      notice: notices.current,
      waiting: dialogs.waiting,
    };
  }

  function redraw(): void {
    if (!relay.hasTerminal) return;
    relay.screen.update();
    dialogs.redraw();
  }

  /** Soon, so that a flood of refusals draws once. */
  function refresh(): void {
    if (refreshing) return;
    refreshing = true;
    setTimeout(() => {
      refreshing = false;
      redraw();
    }, REFRESH_DELAY);
  }

  function notify(text: string): void {
    if (closing || !(run || relay.hasTerminal)) say(`planguard: ${plainLine(text)}`);
    else notices.add(text);
  }

  async function reportFailure(work: Promise<unknown> | undefined): Promise<void> {
    await work?.catch((error) => notify(messageOf(error)));
  }

  /** One at a time: the terminal can be given away only when planguard has it. */
  function withoutTerminal<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = handovers.then(async () => {
      const hadTerminal = relay.hasTerminal;
      dialogs.setAway(true);
      await relay.release();
      try {
        return await work();
      } finally {
        if (hadTerminal) relay.take();
        dialogs.setAway(false);
      }
    });
    handovers = result.catch(() => {});
    return result;
  }

  function watch(attached: Run): void {
    const readKeys = (): void => {
      keys = bindingsOf(attached.policyInput.rules.settings.keys);
    };
    readKeys();
    attached.events.on('policy', readKeys).on('policy', refresh).on('mode', redraw);
    attached.events.on('refusal', (refusal) => {
      refusals.add(refusal);
      refresh();
    });
    if (!process.env.TMUX) return;
    setTimeout(async () => {
      const { keysTakenByTmux } = await import('./tmux.ts');
      const [problem] = await keysTakenByTmux(attached.policyInput.rules.settings.keys);
      if (problem && !closing) notify(problem);
    }, TMUX_CHECK_DELAY).unref();
  }

  return {
    interactive: true,
    hasScreen: true,
    device: relay.pty.device,
    choose: (question) =>
      dialogs.open((finish) => questionDialog(question, finish), {
        interrupts: true,
        expires: question.expires ?? true,
        signal: question.signal,
      }),
    input: (title, { body = [], signal } = {}) =>
      dialogs.open<string>((finish) => lineDialog(title, body, finish), { signal }),
    async show(title, text) {
      const reading = new AbortController();
      await dialogs.open((finish) => readerDialog(title, text, reading.signal, refresh, finish));
      reading.abort();
    },
    notify,
    async alert(sequence) {
      for (let tries = 0; !relay.screen.atRest && tries < ALERT_TRIES; tries++) await sleep(REFRESH_DELAY);
      if (!relay.hasTerminal || !relay.screen.atRest) return;
      relay.screen.add(sequence);
      relay.screen.flush();
    },
    setStatus(name, text) {
      if (text === undefined) parts.delete(name);
      else parts.set(name, text);
      refresh();
    },
    addPanelAction: (action) => void actions.push(action),
    lend: withoutTerminal,
    sendToAgent(text) {
      messages = messages.then(() => typeMessage(relay, text));
    },
    screenText: async () => relay.screen.snapshot().lines().join('\n').trimEnd(),
    attach(attached) {
      if (run) return;
      run = attached;
      watch(attached);
      relay.folder = attached.folder;
      relay.take();
      relay.save();
      // Programs believe an exported LINES over the terminal.
      if (attached.launch.env.LINES) attached.launch.env.LINES = String(relay.screen.agentSize.rows);
      refresh();
    },
    // The signal stops this process before `kill` returns, and `fg` continues it there.
    suspend: () => withoutTerminal(async () => void process.kill(0, 'SIGTSTP')),
    close() {
      closing ??= handovers.then(async () => {
        dialogs.close();
        await relay.close();
        decoder.stop();
      });
      return closing;
    },
  };
}
