// Brings back the objects that a `git gc` or another program took from a repository.
import { counted } from '../../audit/describe.ts';
import type { State } from '../state.ts';
import { OBJECT_ID, unlessDamaged } from './bytes.ts';
import type { GitFolder } from './folder.ts';
import { Graph, type ObjectReader } from './graph.ts';
import { encodeLoose, isIntact, loosePath, Objects } from './objects.ts';
import type { Outcome } from './outcome.ts';
import { PackIndex } from './pack.ts';
import { partOf } from './parts.ts';
import { Pins } from './pins.ts';
import { idsOf, tipsIn } from './refs.ts';

const PACK_FILE = /^(objects\/pack\/[^/]+)\.\w+$/;

/** A repository's objects, with those that planguard has kept. */
export class ObjectPool {
  readonly read: ObjectReader;
  readonly graph: Graph;
  readonly pins: Pins;
  private readonly folder: GitFolder;
  private readonly now: Objects;
  private readonly past: Objects;
  private readonly later: Objects;
  /** Whether the objects that are there now stay. */
  private readonly keepsNew: boolean;
  /** The objects that the rewind writes. */
  private readonly added = new Set<string>();
  private sound?: string[];

  constructor(folder: GitFolder, keepsNew = true) {
    this.later = new Objects(folder.later);
    this.folder = folder;
    this.keepsNew = keepsNew;
    this.now = new Objects(folder.now);
    this.past = new Objects(folder.past);
    this.pins = new Pins(folder.checkpoint.store);
    this.read = (id) => this.now.get(id) ?? this.pins.get(id) ?? this.past.get(id) ?? this.later.get(id);
    this.graph = new Graph(this.read, new Set(folder.past.read('shallow')?.toString().split('\n')));
  }

  private has(id: string): boolean {
    return this.added.has(id) || (this.keepsNew && (this.now.has(id) || this.later.has(id))) || this.past.has(id);
  }

  /** Whether git gets objects from another repository or a remote, which are not known here. */
  private get borrows(): boolean {
    const { past } = this.folder;
    return (
      past.kind('objects/info/alternates') !== 'none' ||
      past.list('objects/pack').some((path) => path.endsWith('.promisor'))
    );
  }

  /** Whether git will find the object after the rewind. */
  willHave(id: string): boolean {
    return this.has(id) || this.borrows;
  }

  /** Sees that the repository will have a commit or tag, and all that it needs. False if some of that is lost. */
  provide(tip: string, { isOfCheckpoint = true } = {}): boolean {
    const isInPlace = isOfCheckpoint ? this.has(tip) : this.keepsNew && this.now.has(tip);
    if (isInPlace && !this.pins.has(tip)) return true;
    this.sound ??= tipsIn(this.folder.refs.past).filter((id) => this.has(id) && !this.pins.has(id));
    const seen = new Set<string>();
    const needed = this.graph.onlyIn([tip], this.sound).flatMap((commit) => [...this.graph.objectsOf(commit, seen)]);
    const missing = needed.filter((id) => !this.has(id));
    if (!missing.every((id) => this.fileOf(id)) && !this.borrows) return false;
    for (const id of missing) this.added.add(id);
    this.sound.push(tip);
    return true;
  }

  /** For what an index stages. */
  provideBlob(id: string): void {
    if (this.pins.has(id) && !this.has(id)) this.added.add(id);
  }

  private fileOf(id: string): Buffer | undefined {
    const object = this.read(id);
    return object && isIntact(id, object) ? encodeLoose(object) : undefined;
  }

  private holdsLostObject(pack: string): boolean {
    const holdsOne = () => {
      const index = new PackIndex(this.folder.later.read(`${pack}.idx`) as Buffer);
      for (let place = 0; place < index.count; place++) if (!this.now.has(index.idAt(place))) return true;
      return false;
    };
    return unlessDamaged(holdsOne) ?? true;
  }

  /** The files that the run overwrote, and those that it removed and whose objects were not just packed anew. */
  private lostFiles(): [path: string, saved: State][] {
    const { history, differences, now } = this.folder;
    const packs = new Map<string, boolean>();
    const isLost = (path: string) => {
      const [id, pack] = [path.slice('objects/'.length).replace('/', ''), PACK_FILE.exec(path)?.[1]];
      if (OBJECT_ID.test(id)) return !this.now.has(id);
      if (pack !== undefined && !packs.has(pack)) packs.set(pack, this.holdsLostObject(pack));
      return pack !== undefined && packs.get(pack);
    };
    return [...history].flatMap(([path, { old, later = [] }]): [string, State][] => {
      // The commits that stay need the newer ones.
      const saved = [old, ...later].find(({ blob }) => blob);
      if (!saved || partOf(path) !== 'objects') return [];
      const isWanted = now.kind(path) === 'none' ? isLost(path) : saved === old && differences.has(path);
      return isWanted ? [[path, saved]] : [];
    });
  }

  /** Whether the repository has nothing of what the changed refs named. */
  isAnother(): boolean {
    const { past, now } = this.folder.refs;
    const tips = idsOf([...past.values].flatMap(([name, id]) => (now.values.get(name) === id ? [] : id)));
    return tips.length > 0 && !tips.some((id) => this.now.has(id));
  }

  finish(outcome: Outcome): void {
    const { folder } = this;
    const lost = this.keepsNew ? this.lostFiles() : [];
    for (const [path, saved] of lost) outcome.put(folder, path, saved);
    const past = `${counted(lost.length, 'file')} removed or changed`;
    if (lost.length > 0) outcome.tell(folder, { label: 'restore', subject: 'objects', past });
    for (const id of this.added) {
      const content = this.fileOf(id);
      if (content) outcome.write(folder, loosePath(id), content, 0o444);
    }
  }
}
