// A settings file that is written in place. The writer gets a private copy, which is checked once it is closed.
import { closeSync, fchmodSync, fstatSync, openSync, writeFileSync } from 'node:fs';
import type { Caller, Change, PluginHost, Substitute } from '../broker/plugin.ts';
import { hasNoWriter, O, pathThrough } from '../linux/files.ts';
import { ERRNO } from '../linux/system.ts';
import type { Role } from '../policy/types.ts';
import { messageOf } from '../runtime/failure.ts';
import { readRegularFile } from './documents.ts';
import type { SettingsFile } from './settings-file.ts';

interface Held {
  file: SettingsFile;
  /** Our own descriptor of the copy, for reading. */
  fd: number;
  writer: { pid: number; role: Role; argv: string[] };
  /** The open made the file, which is empty until the copy is accepted. */
  isNew: boolean;
}

interface Closed extends Held {
  content: Buffer;
  mode: number;
}

const MOST_HELD = 64;
const KEPT_FLAGS = O.O_ACCMODE | O.O_APPEND;

export class HeldWrites {
  private readonly host: PluginHost;
  private readonly keptFolder: string;
  private open: Held[] = [];
  private readonly waiting = new Map<number, Closed>();
  private serial = 0;

  constructor(host: PluginHost, keptFolder: string) {
    this.host = host;
    this.keptFolder = keptFolder;
  }

  /** Answers an open for writing. */
  hold({ pid, role, argv }: Caller, file: SettingsFile, { flags = 0, status }: Change): Substitute {
    if (this.open.length + this.waiting.size >= MOST_HELD) return { errno: ERRNO.EMFILE };
    if (status && (status.mode & 0o200) === 0) return { errno: ERRNO.EACCES };
    // Two writers of one file share its copy, as they would share the file.
    let held = this.open.find((other) => other.file === file);
    if (!held) {
      const { temp, workspace } = this.host.policyInput.places;
      const isPrivate = !file.path.startsWith(`${workspace}/`);
      const mode = status ? status.mode & 0o777 : isPrivate ? 0o600 : 0o644;
      const copy = openSync(temp, O.O_TMPFILE_BIT | O.O_DIRECTORY | O.O_RDWR, 0o600);
      try {
        writeFileSync(copy, readRegularFile(file.path) ?? '');
        fchmodSync(copy, mode);
        if (!status) file.replace(Buffer.alloc(0), mode);
        held = { file, fd: openSync(pathThrough(copy), 'r'), writer: { pid, role, argv }, isNew: !status };
      } finally {
        closeSync(copy);
      }
      if (this.open.push(held) === 1) this.host.tell('agents.held');
    }
    return { fd: openSync(pathThrough(held.fd), flags & (KEPT_FLAGS | O.O_TRUNC)) };
  }

  /** Deals with each copy that no one is writing any more. Returns whether any is still open. */
  settle(hasEnded = false): boolean {
    if (this.open.length === 0) return false;
    const closed = this.open.filter(({ fd }) => hasEnded || hasNoWriter(pathThrough(fd)));
    this.open = this.open.filter((held) => !closed.includes(held));
    for (const held of closed) {
      const [content, { mode }] = [readRegularFile(pathThrough(held.fd)), fstatSync(held.fd)];
      closeSync(held.fd);
      if (!content) {
        this.reject({ ...held, content: Buffer.alloc(0), mode }, 'its new content was too large to check');
        continue;
      }
      const lines = held.file.changesBy(content);
      if (lines.length === 0) this.commit({ ...held, content, mode });
      else {
        this.waiting.set(++this.serial, { ...held, content, mode });
        this.host.tell('agents.review', { id: this.serial, question: { path: held.file.path, lines } });
      }
    }
    return this.open.length > 0;
  }

  decide(id: number, isAllowed: boolean): void {
    const closed = this.waiting.get(id);
    this.waiting.delete(id);
    if (closed && isAllowed) this.commit(closed);
    else if (closed) this.reject(closed, 'the change would alter what the agent runs, and the user did not say yes');
  }

  finish(): void {
    this.settle(true);
    for (const id of this.waiting.keys()) this.decide(id, false);
  }

  private commit(closed: Closed): void {
    const { file, writer, content, mode } = closed;
    const request = {
      kind: 'write',
      role: writer.role,
      path: file.path,
      operation: 'open',
      exists: true,
      isFolder: false,
    } as const;
    const verdict = this.host.policy.judge(request);
    try {
      // The mode may have changed since the open.
      if (verdict.decision === 'deny') this.reject(closed, verdict.reason);
      else file.replace(content, mode);
    } catch (error) {
      this.reject(closed, messageOf(error));
    }
  }

  private reject({ file, writer, content, isNew }: Closed, cause: string): void {
    if (isNew) file.removeIfEmpty();
    const reason = `${cause}; the new content is in ${file.keepAside(content, this.keptFolder)}`;
    const { pid, argv } = writer;
    this.host.log({
      kind: 'write',
      decision: 'deny',
      operation: 'open',
      path: file.path,
      pid,
      argv,
      rule: 'agent-code',
      reason,
    });
    this.host.tell('agents.rejected', { path: file.path, reason });
  }
}
