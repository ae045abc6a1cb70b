// The editor's mode picker, which shows planguard's modes in place of the agent's.
import type { SessionConfigOption, SessionMode, SessionModeState } from '@agentclientprotocol/sdk';
import { type Document, isTable } from '../../agents/documents.ts';
import type { PolicyInput } from '../../policy/input.ts';
import { describeMode } from '../../policy/modes.ts';
import type { BaseMode } from '../../policy/types.ts';

export const MODE_OPTION = 'mode';

const DESCRIPTIONS: Record<BaseMode, string> = {
  ask: 'Read only',
  plan: 'Read only, and write plans',
  edit: 'Change only the files given with --only',
  build: "Change the approved plan's files",
  agent: 'Change the workspace, and run any command',
};

function modesOf({ rules, scope }: PolicyInput): SessionMode[] {
  return rules.modes.flatMap((id) => {
    const { base } = describeMode(rules, id);
    return base === 'edit' && scope.only.length === 0 ? [] : { id, name: id, description: DESCRIPTIONS[base] };
  });
}

export function modeState(input: PolicyInput): SessionModeState {
  return { currentModeId: input.mode, availableModes: modesOf(input) };
}

/** The agent's options without its own picker. */
export function otherOptions(options: unknown): Document[] {
  const isPicker = ({ category, id, configId }: Document) =>
    category === 'mode' || [id, configId].includes(MODE_OPTION);
  return (Array.isArray(options) ? options : []).filter(isTable).filter((option) => !isPicker(option));
}

export function withPicker(others: Document[], input: PolicyInput, version: number): object[] {
  const { id, ...picker }: SessionConfigOption = {
    id: MODE_OPTION,
    name: 'planguard',
    category: 'mode',
    type: 'select',
    currentValue: input.mode,
    options: modesOf(input).map(({ id: value, ...rest }) => ({ value, ...rest })),
  };
  return [{ [version < 2 ? 'id' : 'configId']: id, ...picker }, ...others];
}
