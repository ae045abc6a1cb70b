// The commands with which an agent fetches its own key. They need the network in every mode.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { RunSetup } from '../runtime/run.ts';
import type { Agent } from './agent.ts';
import { valueAt } from './documents.ts';

/** Only those of the user's own settings, which start nothing that a run could have written. */
export async function loginLines({ workspace, policyInput, launch, ui }: RunSetup, agent: Agent): Promise<string[]> {
  const keys = agent.profile?.logins ?? [];
  const found = agent.ownSettings.flatMap((settings) => keys.map((key) => valueAt(settings, key)));
  const lines = found.filter((line) => typeof line === 'string');
  if (lines.length === 0) return [];
  const own = new (await import('../trust/unguarded.ts')).OwnPrograms([workspace, policyInput.places.workspace]);
  const isInWorkspace = (word: string): boolean => /^[\w.]/.test(word) && existsSync(resolve(launch.cwd, word));
  return lines.filter((line) => {
    const isOwn =
      own.allowsLine(line) &&
      !line
        .split(/[\s'"=]+/)
        .slice(1)
        .filter((word) => /[./]/.test(word))
        .some(isInWorkspace);
    if (!isOwn)
      ui.notify(`${agent.name}'s command for its key names a file that a run can write, so it gets no network`);
    return isOwn;
  });
}
