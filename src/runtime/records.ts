/** One event of a run, as its author states it. The log adds the version, time, run and mode. */
export interface AuditEntry {
  /** `command`, `write`, `network`, `socket`, `signal`, `syscall`, `mcp`, `mode`, `run`, or a feature's own. */
  kind: string;
  decision?: 'allow' | 'deny';
  /** A routine probe: shown only by `log --all`. */
  quiet?: boolean;
  pid?: number;
  ppid?: number;
  argv?: string[];
  /** The file, socket or `address:port` that was aimed at. */
  path?: string;
  operation?: string;
  rule?: string;
  reason?: string;
  /** How many like events this one stands for, when more than one. */
  count?: number;
  /** Set by the broker, which batches its entries: milliseconds since the epoch, and the mode that judged. */
  at?: number;
  mode?: string;
  /** What is particular to a kind. */
  detail?: Record<string, unknown>;
}
