// Requests in words and as records, the same wherever they are shown.
import { joinHost } from '../policy/host-names.ts';
import { isWithin } from '../policy/paths.ts';
import type { Request, Verdict, WriteOperation } from '../policy/types.ts';
import { commandText, plainLine, shorten } from '../text/plain.ts';
import type { AuditEntry } from './records.ts';

const VERBS: Record<WriteOperation, string> = {
  open: 'write',
  truncate: 'truncate',
  mkdir: 'create the folder',
  mknod: 'create',
  symlink: 'create the link',
  link: 'create the link',
  unlink: 'delete',
  rmdir: 'delete the folder',
  'rename-from': 'move',
  'rename-to': 'write',
  chmod: 'change the permissions of',
  chown: 'change the owner of',
  times: 'change the times of',
  xattr: 'change the attributes of',
  empty: 'empty',
};

function aimOf(request: Request): string | undefined {
  if (request.kind === 'signal') return `${request.pid}`;
  if (request.kind === 'mcp') return `${request.server}/${request.tool}`;
  if (request.kind !== 'network') return request.path;
  const { target } = request;
  return target && joinHost(target.host ?? target.address, target.port);
}

/** "write src/app.js". Safe to print. */
export function subjectOf(request: Request, workspace: string, home?: string): string {
  const aim = aimOf(request) ?? '';
  const isInside = isWithin(aim, workspace) && aim !== workspace && workspace !== '/';
  const fromHome = home && aim.startsWith(`${home}/`) ? `~${aim.slice(home.length)}` : aim;
  const shown = shorten(plainLine(isInside ? aim.slice(workspace.length + 1) : fromHome), 300);
  switch (request.kind) {
    case 'command':
      return `run ${shorten(commandText(request.argv.slice(0, 100).map((word) => word.slice(0, 300))), 300)}`;
    case 'write':
      return `${VERBS[request.operation]} ${shown}`;
    case 'read':
      return `read ${shown}`;
    case 'network':
      return shown ? `connect to ${shown}` : 'use the network';
    case 'socket':
      return `connect to the socket ${shown}`;
    case 'signal':
      return `signal process ${shown}, which is outside the run`;
    case 'mcp':
      return `call the tool ${shown}`;
  }
}

export function entryOf(request: Request, verdict: Verdict): AuditEntry {
  const entry: AuditEntry = { kind: request.kind, decision: 'allow', path: aimOf(request), rule: verdict.rule };
  if (request.kind === 'write') entry.operation = request.operation;
  if (request.kind === 'command') entry.argv = request.argv;
  if (verdict.decision !== 'allow') Object.assign(entry, { decision: 'deny', reason: verdict.reason });
  if (verdict.hook) entry.detail = { hook: verdict.hook.line };
  if (verdict.decision !== 'allow' && verdict.quiet) entry.quiet = true;
  return entry;
}

/** The line that the model reads. */
export function refusalLine(subject: string, verdict: Verdict, mode: string): string {
  const why = plainLine(`${verdict.reason.replace(/\.$/, '')} (${mode} mode, rule ${verdict.rule})`);
  const next = verdict.final
    ? 'ask the user to do it outside planguard'
    : 'ask the user to allow it or to change the mode';
  return `planguard: refused to ${subject}: ${why}. ${verdict.next ? plainLine(verdict.next) : `Do not retry or work around it: ${next}.`}`;
}
