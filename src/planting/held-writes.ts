// A watched file that is written in place. The writer gets a private copy, which is checked once it is closed.
import { closeSync, fchmodSync, fstatSync, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readRegularFile } from '../agents/documents.ts';
import type { Caller, Change, PluginHost, Substitute, Wait } from '../broker/plugin.ts';
import { hasNoWriter, O, pathThrough } from '../linux/files.ts';
import { fsPath } from '../linux/names.ts';
import { ERRNO } from '../linux/system.ts';
import { nameOf } from '../policy/paths.ts';
import type { Policy } from '../policy/types.ts';
import { messageOf } from '../runtime/failure.ts';
import { changesBy, mustBeInPlace, replace, type WatchedFile } from './watched-file.ts';

interface Held {
  file: WatchedFile;
  /** Our own descriptor of the copy, for reading. */
  fd: number;
  writer: Pick<Caller, 'pid' | 'role' | 'argv'>;
  /** The one that allowed the open, maybe by a grant. */
  policy: Policy;
  /** The open made the file. */
  isNew: boolean;
}

const MAX_HELD = 64;

export class HeldWrites {
  /** The open questions about closed copies. What may rest on such a file waits for them. */
  readonly questions = new Set<Wait>();
  private readonly host: PluginHost;
  private readonly keptFolder: string;
  private readonly onAccepted: (path: string) => void;
  private open: Held[] = [];

  constructor(host: PluginHost, keptFolder: string, onAccepted: (path: string) => void) {
    this.onAccepted = onAccepted;
    this.host = host;
    this.keptFolder = keptFolder;
  }

  /** Answers an open for writing. */
  hold({ pid, role, argv }: Caller, file: WatchedFile, { flags = 0, status, newMode }: Change): Substitute {
    if (this.open.length + this.questions.size >= MAX_HELD) return { errno: ERRNO.EMFILE };
    if (status && (status.mode & 0o200) === 0) return { errno: ERRNO.EACCES };
    // Two writers of one file share its copy, as they would share the file.
    let held = this.open.find((other) => other.file.path === file.path);
    if (!held) {
      const mode = (status?.mode ?? newMode?.() ?? 0o600) & 0o777;
      const copy = openSync(this.host.policyInput.places.temp, O.O_TMPFILE_BIT | O.O_DIRECTORY | O.O_RDWR, 0o600);
      try {
        writeFileSync(copy, readRegularFile(fsPath(file.path)) ?? '');
        if (!status) replace(file.path, Buffer.from(file.starts), mode);
        held = {
          file,
          fd: openSync(pathThrough(copy), 'r'),
          writer: { pid, role, argv },
          policy: this.host.policy,
          isNew: !status,
        };
        fchmodSync(copy, mode | 0o600);
      } finally {
        closeSync(copy);
      }
      if (this.open.push(held) === 1) this.host.tell('planting.held');
    }
    if (role !== 'agent') held.file = { ...held.file, hasDialogs: false };
    return { fd: openSync(pathThrough(held.fd), flags & (O.O_ACCMODE | O.O_APPEND | O.O_TRUNC)) };
  }

  /** Deals with each copy that no one is writing any more. */
  settle(hasEnded = false): void {
    if (this.open.length === 0) return;
    const closed = this.open.filter(({ fd }) => hasEnded || hasNoWriter(pathThrough(fd)));
    this.open = this.open.filter((held) => !closed.includes(held));
    for (const held of closed) {
      const [content, { mode }] = [readRegularFile(pathThrough(held.fd)), fstatSync(held.fd)];
      closeSync(held.fd);
      const lines = content && changesBy(held.file, content, mode);
      if (!content || !lines) this.reject(held, Buffer.alloc(0), 'its new content was too large to check');
      else if (lines.length === 0 || this.refusalOf(held)) this.commit(held, content, mode);
      else if (hasEnded) this.reject(held, content, 'the run ended before the user could be asked');
      else {
        const wait = this.host.ask('planting.consent', { path: held.file.path, lines }, (answer) => {
          this.questions.delete(wait);
          if (answer) this.onAccepted(held.file.path);
          if (answer) this.commit(held, content, mode);
          else this.reject(held, content, 'the change would alter what runs later, and the user did not say yes');
        });
        this.questions.add(wait);
      }
    }
  }

  get isBusy(): boolean {
    return this.open.length + this.questions.size > 0;
  }

  /** The mode may have changed since the open. */
  private refusalOf({ file: { path }, writer: { role }, policy }: Held): string | undefined {
    if (policy === this.host.policy) return undefined;
    const verdict = this.host.policy.judge({
      kind: 'write',
      role,
      path,
      operation: 'open',
      exists: true,
      isFolder: false,
    });
    return verdict.decision === 'deny' ? verdict.reason : undefined;
  }

  private commit(held: Held, content: Buffer, mode: number): void {
    try {
      const refusal = this.refusalOf(held);
      if (refusal) return void this.reject(held, content, refusal);
      this.host.announceWrite(held.file.path);
      replace(held.file.path, content, mode);
    } catch (error) {
      this.reject(held, content, messageOf(error));
    }
  }

  private reject({ file: { path, starts }, writer: { pid, argv }, isNew }: Held, content: Buffer, cause: string): void {
    const kept = join(this.keptFolder, nameOf(path));
    let reason = cause;
    try {
      mkdirSync(this.keptFolder, { recursive: true });
      writeFileSync(kept, content, { mode: 0o600 });
      reason += `; the new content is in ${kept}`;
      mustBeInPlace(path);
      if (isNew && readRegularFile(fsPath(path))?.toString() === starts) {
        this.host.announceWrite(path);
        rmSync(fsPath(path));
      }
    } catch {
      // The user is told all the same.
    }
    this.host.log({ kind: 'write', decision: 'deny', operation: 'open', path, pid, argv, rule: 'agent-code', reason });
    this.host.tell('planting.rejected', { path, reason });
  }
}
