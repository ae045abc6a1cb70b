// A proposal or a worktree puts the agent in a new folder. It is trusted there only if the user trusted the workspace.
import { dirname } from 'node:path';
import { fixedPartOf } from '../policy/rule-paths.ts';
import type { RunSetup } from '../runtime/run.ts';
import { expandAll } from './access.ts';
import type { Agent } from './agent.ts';
import { type Document, documentAt, fill, readDocument, valueUnder } from './documents.ts';

export function carryTrustOver({ workspace, policyInput: { places }, launch }: RunSetup, agent: Agent): void {
  const trust = agent.profile?.trust;
  if (!trust || places.workspace === workspace) return;
  const record: Document = expandAll([trust.file], places).map(fixedPartOf).map(readDocument)[0] ?? {};
  const entryOf = (folder: string): unknown =>
    valueUnder(record, fill(trust.at, { folder })) ??
    (trust.inherited && folder !== '/' ? entryOf(dirname(folder)) : undefined);
  const entry = entryOf(workspace);
  if (!trust.values.some((value) => value === entry)) return;
  if (trust.env) Object.assign(launch.env, trust.env);
  else agent.addSettings(documentAt(fill(trust.at, { folder: places.workspace }), entry));
}
