// One settings file that can run code. Its new content is only ever a copy that planguard has read and checked.
import { chmodSync, existsSync, mkdirSync, realpathSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { randomWords } from '../linux/system.ts';
import { nameOf } from '../policy/paths.ts';
import { additions, type CodeEntries, codeEntriesOf, removals } from './code-entries.ts';
import { readRegularFile } from './documents.ts';

export class SettingsFile {
  readonly path: string;
  private readonly name: string;
  private readonly keys: string[];
  /** A project's file comes and goes with branches and stashes, so it may lose entries and get back old ones. */
  private readonly isProjects: boolean;
  private readonly seen = new Set<string>();
  private latest: CodeEntries = new Map();

  /** `name` is the path by which the agent reads it, and tells its format. */
  constructor(path: string, name: string, keys: string[], isProjects: boolean) {
    this.path = path;
    this.name = name;
    this.keys = keys;
    this.isProjects = isProjects;
  }

  /** While the file is missing or empty, as between two steps of a rewrite, what it held last. */
  current(): CodeEntries {
    const content = readRegularFile(this.path);
    if (content?.length) this.latest = codeEntriesOf(this.name, content, this.keys);
    for (const entry of this.latest) this.seen.add(entry.join('\n'));
    return this.latest;
  }

  /** What this content would change about the code that runs, one line each. Undefined content is a removal. */
  changesBy(content: Buffer | undefined): string[] {
    const [before, after] = [this.current(), codeEntriesOf(this.name, content, this.keys)];
    const added = additions(before, after).filter((entry) => !this.isProjects || !this.seen.has(entry.join('\n')));
    const removed = this.isProjects ? [] : removals(before, after);
    return [...added.map(([key, value]) => `set ${key} = ${value}`), ...removed.map((key) => `remove ${key}`)];
  }

  /** The user agreed to its removal. */
  forget(): void {
    this.latest = new Map();
  }

  replace(content: Buffer, mode: number): void {
    if (!this.isInPlace()) throw new Error('its folder has been moved');
    const partial = `${this.path}.planguard-${randomWords().join('-')}`;
    try {
      writeFileSync(partial, content, { flag: 'wx', mode: 0o600, flush: true });
      chmodSync(partial, mode & 0o777);
      renameSync(partial, this.path);
    } finally {
      rmSync(partial, { force: true });
    }
  }

  removeIfEmpty(): void {
    if (this.isInPlace() && readRegularFile(this.path)?.length === 0) rmSync(this.path);
  }

  /** No link leads its path elsewhere. The broker's thread makes every change, so none can appear meanwhile. */
  private isInPlace(): boolean {
    const folder = dirname(this.path);
    return existsSync(folder) && realpathSync.native(folder) === folder;
  }

  /** Keeps content that was not accepted, and gives its place. */
  keepAside(content: Buffer, folder: string): string {
    const place = join(folder, nameOf(this.path));
    mkdirSync(folder, { recursive: true });
    writeFileSync(place, content, { mode: 0o600 });
    return place;
  }
}
