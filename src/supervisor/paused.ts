// The processes that a flip has paused: what the status line and `status` show, and what the user can do about them.
import type { Holder } from '../broker/protocol.ts';
import { isRunning } from '../linux/processes.ts';
import type { Run } from '../runtime/run.ts';
import type { Choice } from '../runtime/ui.ts';
import { holdsText } from './transitions.ts';

/** No event tells of the end of a process that is not our child. */
const LOOK_MS = 250;

/** Those of the files that are logs which git does not keep. */
export type FindLogs = (paths: string[]) => Promise<string[]>;

export class Paused {
  private holders: Holder[] = [];
  private offer = new AbortController();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly run: Run,
    private readonly findLogs: FindLogs,
  ) {}

  private set(holders: Holder[]): void {
    if (holders.length !== this.holders.length)
      this.run.ui.setStatus('paused', holders.length > 0 ? `${holders.length} paused` : undefined);
    this.holders = holders;
    clearTimeout(this.timer);
    if (holders.length === 0) this.offer.abort();
    else this.timer = setTimeout(() => this.list(), LOOK_MS).unref();
  }

  /** Those that have not ended. */
  list(): Omit<Holder, 'files'>[] {
    this.set(this.holders.filter(({ pid }) => isRunning(pid)));
    return this.holders.map(({ pid, name, holds }) => ({ pid, name, holds }));
  }

  /** After each barrier. `planguard mode` has its own way to tell and to ask. */
  note(holders: Holder[], by: string): void {
    const added = holders.filter(({ pid }) => !this.holders.some((old) => old.pid === pid));
    if (added.length > 0 || holders.length < this.holders.length) this.offer.abort();
    this.set(holders);
    for (const holder of added)
      this.run.log({ kind: 'pause', pid: holder.pid, reason: `paused: ${holdsText(holder)}` });
    if (added.length === 0 || by === 'command') return;
    if (!this.run.ui.hasScreen) this.run.ui.notify(`paused: ${added.map(holdsText).join('; ')}`);
    void this.ask();
  }

  /** The logs of the processes that hold nothing else. */
  async logs(): Promise<string[]> {
    const held = this.holders.flatMap(({ files }) => (files ? [files] : []));
    const logs = held.length > 0 ? await this.findLogs([...new Set(held.flat())]).catch((): string[] => []) : [];
    return [...new Set(held.filter((files) => files.every((file) => logs.includes(file))).flat())];
  }

  async keepLogs(logs: string[]): Promise<void> {
    if (logs.length === 0) return;
    const change = await this.run.changePolicy(({ openLogs = [] }) => ({ openLogs: [...openLogs, ...logs] }));
    const reason = 'The user let what has it open go on writing it.';
    if (change.applied) for (const path of logs) this.run.log({ kind: 'pause', path, reason });
  }

  async stop(): Promise<void> {
    const pids = this.holders.map(({ pid }) => pid);
    await this.run.callBroker('endJobs', pids);
    this.set(this.holders.filter(({ pid }) => !pids.includes(pid)));
  }

  private async ask(): Promise<void> {
    this.offer = new AbortController();
    const [{ signal }, { holders }, logs] = [this.offer, this, await this.logs()];
    const [them, log] = [holders.length === 1 ? 'it' : 'them', logs.length === 1 ? 'the log' : 'the logs'];
    const choices: Choice<'keep' | 'logs' | 'stop'>[] = [
      { id: 'logs', key: 'l', label: `Let ${them} go on writing ${log}, which git does not keep` },
      { id: 'keep', key: 'k', label: 'Keep paused until the mode allows it again' },
      { id: 'stop', key: 's', label: 'Stop the whole job instead' },
    ];
    const answer = await this.run.ui.choose({
      title: `Paused ${holders.length === 1 ? 'a process that' : `${holders.length} processes that`} could still write`,
      body: holders.map(holdsText),
      choices: logs.length > 0 ? choices : choices.slice(1),
      signal,
    });
    if (answer === 'stop') await this.stop();
    if (answer !== 'logs') return;
    await this.keepLogs(logs);
    if (this.holders.length > 0) await this.ask();
  }
}
