// All that an editor may do as the user: change the mode, and answer planguard's questions. Only messages that came
// from the editor's own stream may be handed to `takeAnswer` and `setMode`.
import type { Document } from '../agents/documents.ts';
import { checkMode } from '../rules/modes.ts';
import { Failure } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';

const PREFIX = 'planguard-';

/** The agent may use no such id, or the editor's answer to the agent would count as one to planguard. */
export function isReserved(id: unknown): boolean {
  return typeof id === 'string' && id.startsWith(PREFIX);
}

export class Authority {
  private readonly run: Run;
  private readonly open = new Map<unknown, (answer?: Document) => void>();
  private isClosed = false;

  constructor(run: Run) {
    this.run = run;
  }

  newId(): string {
    return PREFIX + crypto.randomUUID();
  }

  /** The editor's reply to the request with this id. Undefined when it is withdrawn, or the editor has left. */
  answerTo(id: string, withdrawn?: AbortSignal): Promise<Document | undefined> {
    return new Promise((resolve) => {
      const settle = (answer?: Document): void => {
        this.open.delete(id);
        resolve(answer);
      };
      this.open.set(id, settle);
      withdrawn?.addEventListener('abort', () => settle(), { once: true });
      if (this.isClosed || withdrawn?.aborted) settle();
    });
  }

  /** Whether the message was meant for planguard. */
  takeAnswer(id: unknown, message: Document): boolean {
    this.open.get(id)?.(message);
    return isReserved(id);
  }

  close(): void {
    this.isClosed = true;
    for (const settle of this.open.values()) settle();
  }

  /** Throws with the reason if the mode stays. */
  async setMode(mode: unknown): Promise<void> {
    checkMode(this.run.policyInput.rules, String(mode));
    const change = await this.run.setMode(String(mode), 'editor');
    if (!change.applied) throw new Failure(`the mode is still ${this.run.policyInput.mode}: ${change.reason}`);
  }
}
