// Which names stand behind an address: those that the run looked up, and those in /etc/hosts.
import { readFileSync } from 'node:fs';
import { foldHost } from '../policy/host-names.ts';
import type { Target } from '../policy/types.ts';
import type { LearntName, Route } from './protocol.ts';

const MAX_ADDRESSES = 100_000;
const MAX_NAMES = 16;

function readHostsFile(): Map<string, string[]> {
  const names = new Map<string, string[]>();
  try {
    for (const line of readFileSync('/etc/hosts', 'utf8').split('\n')) {
      const [first = '', ...rest] = line.replace(/#.*/, '').trim().split(/\s+/);
      const address = foldHost(first);
      const known = names.get(address ?? '') ?? [];
      // Block lists put a hundred thousand names at one address.
      if (address && known.length < MAX_NAMES)
        names.set(address, [...known, ...rest.flatMap((one) => foldHost(one) ?? [])]);
    }
  } catch {
    // Then no program can read it either.
  }
  return names;
}

export class HostBook {
  /** The latest first. */
  private readonly names = new Map<string, string[]>();
  private readonly placeholders = new Map<string, string>();
  private fromFile: Map<string, string[]> | undefined;
  /** By socket: the relay that its parked `connect` asked for. */
  readonly routes: Map<bigint, { key: string; ticket: number; route?: Route }> = new Map();

  learn({ name, addresses, isPlaceholder }: LearntName): void {
    if (this.names.size > MAX_ADDRESSES) this.names.clear();
    for (const address of addresses) {
      const others = this.names.get(address)?.filter((one) => one !== name) ?? [];
      if (isPlaceholder) this.placeholders.set(address, name);
      else this.names.set(address, [name, ...others].slice(0, MAX_NAMES));
    }
  }

  /** The target under each name that it may have been reached by. A placeholder is no address. */
  named(target: Target): Target[] {
    const host = this.placeholders.get(target.address);
    if (host) return [{ host, address: '', port: target.port, local: false }];
    this.fromFile ??= readHostsFile();
    const names = [...(this.names.get(target.address) ?? []), ...(this.fromFile.get(target.address) ?? [])];
    return names.map((name) => ({ ...target, host: name }));
  }
}
