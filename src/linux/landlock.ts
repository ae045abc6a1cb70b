// The floor: a ruleset that refuses every change to files for good, and every read but those that it names.
import { close, identityOf, openWithoutLinks, statusAt } from './files.ts';
import { Block, must, NR, syscall } from './system.ts';

/** What each version of Landlock adds to the floor. Only the first is needed. */
const ABILITIES = {
  /** Writing, and making or removing an entry. Truncation is left to the broker: handling it here slows reads. */
  files: { since: 1, rights: 0x1ff2 },
  /** Binding and connecting, which the broker does in the caller's stead. */
  tcp: { since: 4, rights: 0b11 },
  /** Signals and abstract sockets that leave the run. */
  scopes: { since: 6, rights: 0b11 },
};

/** The version, or a negative errno: ENOSYS if not built in, EOPNOTSUPP if switched off. */
export function landlockVersion(): number {
  return syscall(NR.landlock_create_ruleset, 0, 0, 1);
}

export function hasScopes(version: number): boolean {
  return version >= ABILITIES.scopes.since;
}

/** A file or a folder, as it was when it was chosen. */
export interface Readable {
  path: string;
  identity: string;
}

const READ_FILE = 4;
const PATH_BENEATH = 1;

function allowReading(ruleset: number, readable: Readable[]): void {
  const rule = new Block(16).setLong(0, READ_FILE);
  for (const { path, identity } of readable) {
    const fd = openWithoutLinks(path);
    if (fd < 0) continue;
    const status = statusAt(fd);
    if (status && identityOf(status) === identity)
      syscall(NR.landlock_add_rule, ruleset, PATH_BENEATH, rule.setInt(8, fd).address, 0);
    close(fd);
  }
}

/** With no list, all can be read. */
export function layFloor(version: number, readable?: Readable[]): void {
  const attributes = new Block(24);
  for (const [index, { since, rights }] of Object.values(ABILITIES).entries()) {
    if (version >= since) attributes.setLong(index * 8, rights);
  }
  if (readable) attributes.setLong(0, attributes.long(0) | READ_FILE);
  const ruleset = must(syscall(NR.landlock_create_ruleset, attributes.address, 24, 0), 'creating the Landlock ruleset');
  if (readable) allowReading(ruleset, readable);
  must(syscall(NR.landlock_restrict_self, ruleset, 0), 'entering the Landlock ruleset');
  close(ruleset);
}
