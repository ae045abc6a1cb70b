// Records a request that the agent made of the editor, and that was not passed on.
import { resolve } from 'node:path';
import { agentOf } from '../agents/agent.ts';
import type { Verdict } from '../policy/types.ts';
import { refusalLine } from '../runtime/describe.ts';
import type { AuditEntry } from '../runtime/records.ts';
import type { Run } from '../runtime/run.ts';
import { commandText, plainLine, shorten } from '../text/plain.ts';

const MAX_SHOWN = 300;

export interface Asked {
  path?: string;
  writes?: boolean;
  argv?: string[];
}

/** Returns the explanation for the agent. */
export function refuseRequest(run: Run, method: string, { path, writes, argv }: Asked = {}): string {
  const operation = shorten(method, MAX_SHOWN);
  const aim = shorten(argv ? commandText(argv) : (path ?? ''), MAX_SHOWN);
  const subject = plainLine(`pass ${operation}${aim && ` (${aim})`} to the editor`);
  const write = { kind: 'write', role: 'agent', operation: 'open', exists: true, isFolder: false } as const;
  const target = writes && path !== undefined ? resolve(run.launch.cwd, path) : undefined;
  // Some agents send the editor a copy of each change that they make themselves.
  const isCopy = target !== undefined && run.policy.judge({ ...write, path: target }).decision === 'allow';
  const quiet = isCopy || agentOf(run).profile?.quiet_requests?.includes(method);
  const verdict: Verdict = {
    decision: 'deny',
    source: 'guard',
    rule: 'editor',
    reason: 'the editor would act outside the guard',
    next: 'Use your own tools instead.',
    final: true,
  };
  const { rule, reason } = verdict;
  const about =
    target !== undefined
      ? { kind: 'write', path: target, operation: 'open' }
      : argv
        ? { kind: 'command', argv }
        : { kind: 'editor', path, operation };
  const entry: AuditEntry = {
    ...about,
    decision: 'deny',
    rule,
    reason,
    detail: { method: operation },
    ...(quiet && { quiet }),
  };
  run.log(entry);
  if (!quiet) run.events.emit('refusal', { entry, verdict, subject });
  return refusalLine(subject, verdict, run.policyInput.mode);
}
