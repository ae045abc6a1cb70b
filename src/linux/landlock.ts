// The floor: a ruleset with no rules, which refuses every change to files for good.
import { close } from './files.ts';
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

export function layFloor(version: number): void {
  const attributes = new Block(24);
  for (const [index, { since, rights }] of Object.values(ABILITIES).entries()) {
    if (version >= since) attributes.setLong(index * 8, rights);
  }
  const ruleset = must(syscall(NR.landlock_create_ruleset, attributes.address, 24, 0), 'creating the Landlock ruleset');
  must(syscall(NR.landlock_restrict_self, ruleset, 0), 'entering the Landlock ruleset');
  close(ruleset);
}
