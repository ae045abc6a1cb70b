// Sends a run's records to an OpenTelemetry collector. The log file is the queue: a slow collector holds nothing up
// and costs no memory, and what it missed is sent once it is back.
import { hostname, userInfo } from 'node:os';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { LoggerProvider, type LogRecordExporter, type ReadableLogRecord } from '@opentelemetry/sdk-logs';
import { codeOf, messageOf } from '../runtime/failure.ts';
import { type RunInfo, runFolder } from '../runtime/runs.ts';
import { actionOf, subjectOf } from './describe.ts';
import { openReader } from './reader.ts';
import type { AuditRecord } from './record.ts';

const BATCH_RECORDS = 512;
const BATCH_BYTES = 256 * 1024;
const SEVERITIES = { DEBUG: 5, INFO: 9, WARN: 13 };

async function createExporter(): Promise<LogRecordExporter> {
  const { OTEL_EXPORTER_OTLP_LOGS_PROTOCOL, OTEL_EXPORTER_OTLP_PROTOCOL } = process.env;
  const protocol = (OTEL_EXPORTER_OTLP_LOGS_PROTOCOL || OTEL_EXPORTER_OTLP_PROTOCOL || 'http/protobuf').trim();
  switch (protocol.toLowerCase()) {
    case 'http/protobuf':
      return new (await import('@opentelemetry/exporter-logs-otlp-proto')).OTLPLogExporter();
    case 'http/json':
      return new (await import('@opentelemetry/exporter-logs-otlp-http')).OTLPLogExporter();
    case 'grpc':
      return new (await import('@opentelemetry/exporter-logs-otlp-grpc')).OTLPLogExporter();
    default:
      throw new Error(`OTEL_EXPORTER_OTLP_PROTOCOL is "${protocol}", not http/protobuf, http/json or grpc`);
  }
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return String(process.getuid?.());
  }
}

function attributesOf({ time, v, pid, ppid, argv, detail, ...fields }: AuditRecord) {
  const all = {
    ...Object.fromEntries(Object.entries(fields).map(([name, value]) => [`planguard.${name}`, value])),
    'planguard.detail': detail && JSON.stringify(detail),
    'process.pid': pid,
    'process.parent_pid': ppid,
    'process.command_args': argv?.map((word) => word.toWellFormed()),
  };
  // A collector rejects a whole batch for one string that is not UTF-8.
  return Object.fromEntries(
    Object.entries(all).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, typeof value === 'string' ? value.toWellFormed() : value]],
    ),
  );
}

/**
 * Returns a function that sends all that the log holds past `sent[0]`, and moves that offset on as the collector
 * accepts it. It throws when the collector does not.
 */
export async function createSender(run: RunInfo, sent: Float64Array): Promise<() => Promise<void>> {
  const exporter = await createExporter();
  const batch: ReadableLogRecord[] = [];
  const resource = resourceFromAttributes({
    'service.name': 'planguard',
    'host.name': hostname(),
    'user.name': userName(),
    'planguard.agent': run.agent,
    'planguard.workspace': run.workspace,
  }).merge(detectResources({ detectors: [envDetector] }));
  const nothing = async () => {};
  const processors = [
    { onEmit: (record: ReadableLogRecord) => batch.push(record), forceFlush: nothing, shutdown: nothing },
  ];
  const logger = new LoggerProvider({ resource, processors }).getLogger('planguard');

  function emit(record: AuditRecord, offset: number): void {
    const severityText = record.quiet ? 'DEBUG' : record.decision === 'deny' ? 'WARN' : 'INFO';
    logger.emit({
      timestamp: new Date(record.time),
      eventName: `planguard.${record.kind}`,
      severityText,
      severityNumber: SEVERITIES[severityText],
      body: `${record.decision === 'deny' ? 'blocked ' : ''}${actionOf(record)} ${subjectOf(record, run.workspace)}`.toWellFormed(),
      attributes: { ...attributesOf(record), 'log.record.uid': `${run.id}/${offset}` },
    });
  }

  return async () => {
    for (;;) {
      const start = sent[0] as number;
      const reader = openReader(runFolder(run.id), start);
      for (const line of reader.lines()) {
        const record = reader.parse(line);
        if (record) emit(record, reader.position);
        if (batch.length >= BATCH_RECORDS || reader.position - start >= BATCH_BYTES) break;
      }
      if (reader.position === start) return;
      const { code, error } = await new Promise<{ code: number; error?: Error }>((resolve) =>
        exporter.export(batch.splice(0), resolve),
      );
      if (code !== 0) throw new Error(String(codeOf(error) ?? messageOf(error)));
      sent[0] = reader.position;
    }
  };
}
