// The run's two sockets, and the requests that the supervisor answers itself.
import { closeSync, existsSync, openSync } from 'node:fs';
import { join } from 'node:path';
import type { AuditLog } from '../audit/writer.ts';
import { Failure } from '../runtime/failure.ts';
import { CONTROL_SOCKET } from '../runtime/names.ts';
import type { RunInfo } from '../runtime/runs.ts';
import type { RunStatus } from '../runtime/status.ts';
import type { LiveRun } from './live-run.ts';
import { serveRequests } from './server.ts';
import type { Waiting } from './waiting.ts';

export function serveRun(run: LiveRun, info: RunInfo, log: AuditLog, waiting: Waiting, insideSocket: string): void {
  const status = async (): Promise<RunStatus> => {
    await run.callBroker('flush');
    return {
      run: run.id,
      live: true,
      workspace: run.workspace,
      agent: info.agent,
      started: info.started,
      mode: run.policyInput.mode,
      blocked: log.blocked,
      pid: process.pid,
      flipsTo: run.flipTarget(),
      paused: run.paused.list(),
    };
  };
  run.onInside('status', status);
  run.onControl('status', async () => ({ ...(await status()), prompt: waiting.show() }));
  run.onControl('answer', ({ answer, prompt }) => waiting.answer(answer, prompt));
  run.onControl('flush', () => run.callBroker('flush').then(log.flush));
  run.onControl('mode', async ({ mode, pauseAgent }) => {
    const { checkMode } = await import('../rules/modes.ts');
    checkMode(run.policyInput.rules, mode);
    return run.setMode(mode, 'command', pauseAgent ? 'pause' : 'fail');
  });
  run.onControl('stopPaused', () => run.paused.stop());
  run.onControl('pausedLogs', () => run.paused.logs());
  run.onControl('keepLogs', async (shown) => {
    await run.paused.keepLogs((await run.paused.logs()).filter((log) => shown.includes(log)));
    return run.paused.list();
  });

  serveRequests(insideSocket, run.insideHandlers);
  const folder = openSync(run.folder, 'r');
  serveRequests(`/proc/self/fd/${folder}/${CONTROL_SOCKET}`, run.controlHandlers, ({ proof }) => {
    if (typeof proof === 'string' && /^proof-[\w-]+$/.test(proof) && existsSync(join(run.folder, proof))) return;
    throw new Failure('only the user can control a run.');
  });
  closeSync(folder);
}
