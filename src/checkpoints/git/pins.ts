// Copies of objects that only a checkpoint still needs. A `git gc` outside the run would remove them unseen.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Store } from '../store.ts';
import { unlessDamaged } from './bytes.ts';
import { decodeLoose, encodeLoose, isIntact } from './objects.ts';
import type { GitObject } from './pack.ts';

export class Pins {
  private readonly folder: string;
  private known?: Set<string>;

  constructor(store: Store) {
    this.folder = join(store.folder, 'git-objects');
  }

  private get ids(): Set<string> {
    this.known ??= new Set(existsSync(this.folder) ? readdirSync(this.folder) : []);
    return this.known;
  }

  has(id: string): boolean {
    return this.ids.has(id);
  }

  /** Undefined if the copy is damaged. */
  get(id: string): GitObject | undefined {
    const object = this.has(id) ? unlessDamaged(() => decodeLoose(readFileSync(join(this.folder, id)))) : undefined;
    return object && isIntact(id, object) ? object : undefined;
  }

  /** Returns how much room it takes. */
  add(id: string, object: GitObject): number {
    const [bytes, temp] = [encodeLoose(object), join(this.folder, `new-${process.pid}`)];
    if (this.ids.size === 0) mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(temp, bytes, { mode: 0o600 });
    renameSync(temp, join(this.folder, id));
    this.ids.add(id);
    return Math.max(4096, bytes.length);
  }
}
