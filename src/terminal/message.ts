import { setTimeout as sleep } from 'node:timers/promises';
import { plainText } from '../text/plain.ts';
import { MODE } from './modes.ts';
import type { Relay } from './relay.ts';

/** In milliseconds. */
const [STEP, MAX_WAIT] = [200, 5000];

/**
 * Types a message to the agent, and presses Enter. An agent takes an Enter that it reads together with a paste for
 * a part of it, so the Enter waits until the agent has drawn something since, and has paused.
 */
export async function typeMessage(relay: Relay, text: string): Promise<void> {
  const message = plainText(text);
  const isPaste = relay.screen.modes.isOn(MODE.paste);
  const sentAt = performance.now();
  relay.sendToAgent(Buffer.from(isPaste ? `\x1b[200~${message}\x1b[201~` : message.replace(/\s+/g, ' ')));
  const hasShownIt = (): boolean => relay.outputAt > sentAt && performance.now() - relay.outputAt >= STEP;
  do await sleep(STEP);
  while (isPaste && !hasShownIt() && performance.now() - sentAt < MAX_WAIT);
  relay.sendToAgent(Buffer.from('\r'));
}
