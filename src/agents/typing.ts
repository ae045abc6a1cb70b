import { setTimeout as sleep } from 'node:timers/promises';
import type { Ui } from '../runtime/ui.ts';

const LOOK_EVERY_MS = 500;
const MAX_LOOKS = 240;
/** An agent draws its input box before it has loaded the conversation. */
const STILL_LOOKS = 3;

/** Types a message to an agent that has just been started, once its new screen matches and has come to rest. */
export async function typeWhenReady(ui: Ui, ready: RegExp, message: string): Promise<void> {
  let [last, still, hasChanged] = [await ui.screenText(), 0, false];
  for (let look = 0; look < MAX_LOOKS; look++) {
    await sleep(LOOK_EVERY_MS, undefined, { ref: false });
    const screen = await ui.screenText();
    hasChanged ||= screen !== last;
    [last, still] = [screen, screen === last ? still + 1 : 0];
    if (hasChanged && still >= STILL_LOOKS && ready.test(screen)) return ui.sendToAgent(message);
  }
  ui.notify('the agent restarted, but its screen never took a message. Tell it to go on.');
}
