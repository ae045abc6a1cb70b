// What the model is told about the guard.
import type { PolicyInput } from '../policy/input.ts';
import { describeMode } from '../policy/modes.ts';
import type { BaseMode } from '../policy/types.ts';

const READING = 'Commands that read work, but most have no network.';

const MEANINGS: Record<BaseMode, string> = {
  ask: `No file can be changed. ${READING}`,
  plan: `No file can be changed, except plans in .planguard/plans/. ${READING}`,
  edit: `Only the files that the user named can be changed. ${READING}`,
  build: 'The files of the approved plan can be changed, and every command runs. Any other change asks the user.',
  agent: 'The workspace can be changed, and every command runs. What an earlier mode refused can be done now.',
};

export const GUARD_CONTEXT = `You run under planguard, which checks every command and file change against its current mode.
In the modes plan and ask, nothing in the workspace can be changed and only commands that read are run. In the modes agent and build, changes go through.
A refusal is a line that starts with "planguard:". From a file tool it may be only a failed write, or "read-only file system".
A refusal is the user's decision, not a fault: don't retry it, and don't look for another way. Carry on with what reading can tell you, then say what you would change and ask the user to switch the mode.
Only the user changes the mode, and may do so at any time. When told that it changed, try again. \`planguard status\` prints the current mode.`;

export function modeNote({ rules, mode }: PolicyInput): string {
  return `planguard is now in ${mode} mode. ${MEANINGS[describeMode(rules, mode).base]}`;
}
