// Appends to a live run's store, with one system call for each change.
import { futimesSync } from 'node:fs';
import { append } from './append.ts';
import { NONE } from './state.ts';
import { openLog, type Store, type StoreRecord } from './store.ts';

const BARE_NONE = JSON.stringify(NONE);

/** Each path that is made or deleted has a record of its absence. */
function lineOf(record: StoreRecord): string {
  return (record.t === 'old' || record.t === 'left') && record.state === NONE
    ? `{"t":"${record.t}","path":${JSON.stringify(record.path)},"state":${BARE_NONE}}\n`
    : `${JSON.stringify(record)}\n`;
}

export class LogWriter {
  private readonly fd: number;
  private unwritten = '';
  private isTorn = false;

  constructor(store: Store) {
    this.fd = openLog(store);
  }

  /** For a record that a kill may lose. It goes out with the next. */
  writeLater(record: StoreRecord): void {
    this.unwritten += lineOf(record);
  }

  /** Written at once, ahead of the change, so that a killed supervisor loses nothing. */
  write(record?: StoreRecord): void {
    const text = (this.isTorn ? '\n\n' : '') + this.unwritten + (record ? lineOf(record) : '');
    this.isTorn = true;
    append(this.fd, text);
    this.isTorn = false;
    this.unwritten = '';
  }

  /** If the supervisor is killed, the log's time says until when an unsettled file was the run's. */
  flush(): void {
    if (this.unwritten) this.write();
    else futimesSync(this.fd, new Date(), new Date());
  }

  /** For when there is no call to refuse. On a full disk, the next change asks the user. */
  tryToFlush(): void {
    try {
      this.flush();
    } catch {
      // The records go out with the next.
    }
  }
}
