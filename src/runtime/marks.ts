// A process's run and role, written as one number in its hard RLIMIT_LOCKS. A less trusted role is a lower number.
import { readFileSync } from 'node:fs';
import { ROLES, type Role } from '../policy/types.ts';

/** Far above any limit that a person would set. */
const FIRST_BASE = 2 ** 48;
const BASE_STEP = 16;

export function markBaseFrom([high, low]: [number, number]): number {
  return FIRST_BASE + ((high % 2 ** 13) * 2 ** 31 + low) * BASE_STEP;
}

export function markFor(role: Role, base: number): number {
  return base + ROLES.length - 1 - ROLES.indexOf(role);
}

export function roleOfMark(mark: number, base: number): Role | undefined {
  return ROLES[ROLES.length - 1 - (mark - base)];
}

/** Undefined for a mark that no run has set. */
export function roleInAnyRun(mark: number = 0): Role | undefined {
  return mark >= FIRST_BASE && mark < 2 * FIRST_BASE ? roleOfMark(mark, mark - (mark % BASE_STEP)) : undefined;
}

/** This process's role; undefined outside a run. */
export function ownRole(): Role | undefined {
  const mark = Number(/^Max file locks +\S+ +(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1]);
  return roleInAnyRun(mark);
}
