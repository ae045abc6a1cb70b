// The supervisor's side of OpenTelemetry export. The SDK never loads in its thread.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { messageOf } from '../runtime/failure.ts';
import { packageFolder } from '../runtime/folders.ts';
import type { Run } from '../runtime/run.ts';
import { maskSecrets } from './mask.ts';

const ENTRY = join(packageFolder, 'dist/otel.cjs');
/** Loading the SDK would compete with the agent's own start. */
const START_MS = 500;

/** Returns what to call at the end of the run, which returns lines for the exit summary. */
export function forwardRecords(run: Run): () => string[] {
  const { OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_EXPORTER_OTLP_LOGS_ENDPOINT, OTEL_SDK_DISABLED } = process.env;
  if (OTEL_SDK_DISABLED?.trim().toLowerCase() === 'true') return () => [];
  if (!OTEL_EXPORTER_OTLP_ENDPOINT && !OTEL_EXPORTER_OTLP_LOGS_ENDPOINT) {
    return () => ['log.otel is on, but no record was sent. Set OTEL_EXPORTER_OTLP_ENDPOINT to the collector.'];
  }
  const sent = new Float64Array(new SharedArrayBuffer(8));
  let worker: Worker | undefined;
  let problem: { message: string; at: number | undefined } | undefined;
  const note = (cause: unknown) => {
    problem = { message: maskSecrets(messageOf(cause)), at: sent[0] };
  };
  const timer = setTimeout(() => {
    worker = new Worker(ENTRY, { workerData: { id: run.id, sent }, stdout: true, stderr: true });
    worker.on('message', note).on('error', note).unref();
  }, START_MS).unref();

  return () => {
    clearTimeout(timer);
    void worker?.terminate();
    // The user's prompt comes back at once, whatever the collector does.
    spawn(process.execPath, [ENTRY, run.id, String(sent[0])], { cwd: '/', detached: true, stdio: 'ignore' })
      .on('error', () => {})
      .unref();
    return problem && problem.at === sent[0]
      ? [`the OpenTelemetry collector is not taking records (${problem.message}). The local log has them all.`]
      : [];
  };
}
