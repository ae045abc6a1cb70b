// The run's DNS. A name is judged first: only an allowed one is looked up, and any other gets a placeholder address,
// so that the question can come at `connect`, where a program waits for as long as a person needs.
import dns from 'node:dns/promises';
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { type Answer, decode, encode, type Packet, RECURSION_AVAILABLE, TRUNCATED_RESPONSE } from 'dns-packet';
import { foldHost, isAddress, targetAt } from '../policy/host-names.ts';
import { WITH_NETWORK } from '../policy/hosts.ts';
import type { Role } from '../policy/types.ts';
import { codeOf } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';

/** Some agents refuse to fetch from reserved ranges. No packet ever goes to a placeholder. */
const PLACEHOLDERS = '11.254';
const MAX_PLACEHOLDERS = 65_000;
const MAX_DATAGRAM = 512;
const MAX_ADDRESSES = 8;
const TTL_SECONDS = 30;
const [SERVER_FAILURE, NO_SUCH_NAME] = [2, 3];

const RECORDS: Record<string, (name: string) => Promise<unknown[]>> = {
  TXT: (name) => dns.resolveTxt(name),
  CNAME: (name) => dns.resolveCname(name),
  NS: (name) => dns.resolveNs(name),
  MX: async (name) => (await dns.resolveMx(name)).map(({ priority, exchange }) => ({ preference: priority, exchange })),
  SRV: async (name) => (await dns.resolveSrv(name)).map((record) => ({ ...record, target: record.name })),
};

function readSearch(): { domains: string[]; dots: number } {
  let text = '';
  try {
    text = readFileSync('/etc/resolv.conf', 'utf8');
  } catch {
    // Then no resolver adds a domain.
  }
  const domains = [...text.matchAll(/^(?:search|domain)\s+(.*)/gm)].at(-1)?.[1]?.split(/\s+/) ?? [];
  return {
    domains: domains.flatMap((one) => foldHost(one) ?? []),
    dots: Number(/^options.*ndots:(\d+)/m.exec(text)?.[1] ?? 1),
  };
}

export class Resolver {
  private readonly run: Run;
  private readonly search = readSearch();
  private readonly placeholders = new Map<string, string>();
  private readonly underWay = new Map<string, Promise<string[]>>();
  /** What each name last led to. */
  readonly found: Map<string, string[]> = new Map();

  constructor(run: Run) {
    this.run = run;
  }

  /** As any program outside would. Call it only for a name that is allowed. */
  lookUp(name: string): Promise<string[]> {
    const lookup =
      this.underWay.get(name) ??
      dns
        .lookup(name, { all: true })
        .then((all) => {
          const addresses = all.flatMap(({ address }) => foldHost(address) ?? []);
          if (this.found.size >= MAX_PLACEHOLDERS) this.found.clear();
          this.found.set(name, addresses);
          return addresses;
        })
        .finally(() => this.underWay.delete(name));
    this.underWay.set(name, lookup);
    return lookup;
  }

  private isAllowed(name: string, role: Role): boolean {
    if (name === hostname().toLowerCase()) return true;
    // A rule may give the name for one port alone.
    const ports = this.run.policyInput.rules.rules.flatMap(({ hosts = [] }) =>
      hosts.map((host) => Number(/:(\d+)$/.exec(host)?.[1] ?? 0)),
    );
    return [...new Set([0, ...ports])].some((port) => {
      const request = { kind: 'network', role, target: targetAt(name, port), grant: WITH_NETWORK } as const;
      return this.run.policy.judge(request).decision === 'allow';
    });
  }

  /** The name as the program gave it, before its resolver added a search domain. */
  private asGiven(name: string, role: Role): string {
    const domain = this.search.domains.find((one) => name.endsWith(`.${one}`));
    if (!domain || this.isAllowed(name, role)) return name;
    const short = name.slice(0, -domain.length - 1);
    const dots = short.split('.').length - 1;
    return !isAddress(short) && (this.isAllowed(short, role) || (dots > 0 && dots < this.search.dots)) ? short : name;
  }

  private placeholderFor(name: string): string {
    const count = this.placeholders.size + 1;
    if (!this.placeholders.has(name)) {
      if (count > MAX_PLACEHOLDERS) throw new Error('too many unknown names');
      this.placeholders.set(name, `${PLACEHOLDERS}.${count >> 8}.${count & 255}`);
    }
    return this.placeholders.get(name) as string;
  }

  private async addressesOf(name: string, role: Role): Promise<string[]> {
    if (targetAt(name, 0).local) return ['127.0.0.1'];
    const isPlaceholder = !this.isAllowed(name, role);
    const all = isPlaceholder ? [this.placeholderFor(name)] : await this.lookUp(name);
    // The relay tries both families, so the program needs only one.
    const older = all.filter((address) => !address.includes(':'));
    const addresses = (older.length > 0 ? older : all).slice(0, MAX_ADDRESSES);
    await this.run.callBroker('hosts.learn', { name, addresses, isPlaceholder });
    return addresses;
  }

  private async recordsOf(asked: string, type: string, role: Role): Promise<unknown[] | undefined> {
    const folded = foldHost(asked);
    if (folded === undefined || isAddress(folded) || type === 'PTR') return undefined;
    const name = this.asGiven(folded, role);
    if (type === 'A' || type === 'AAAA')
      return (await this.addressesOf(name, role)).filter((address) => address.includes(':') === (type === 'AAAA'));
    const isAllowed = !targetAt(name, 0).local && this.isAllowed(name, role);
    return (isAllowed && RECORDS[type]?.(name)) || [];
  }

  /** Nothing of the query but its folded name and its type is passed on. Throws for what is no query. */
  async answer(query: Uint8Array, role: Role, isStream = false): Promise<Buffer> {
    const { id, flags = 0, questions: [question] = [] } = decode(Buffer.from(query));
    if (!question) throw new Error('no question');
    const reply = (more: number, records: unknown[] = []): Buffer => {
      const answers = records.map((data) => ({ ...question, ttl: TTL_SECONDS, data }) as Answer);
      const packet: Packet = { type: 'response', id, questions: [question], answers };
      return encode({ ...packet, flags: (flags & 0x100) | RECURSION_AVAILABLE | more });
    };
    try {
      const records = await this.recordsOf(question.name, question.type, role);
      const whole = records ? reply(0, records) : reply(NO_SUCH_NAME);
      return isStream || whole.length <= MAX_DATAGRAM ? whole : reply(TRUNCATED_RESPONSE);
    } catch (error) {
      return reply(codeOf(error) === 'ENODATA' ? 0 : codeOf(error) === 'ENOTFOUND' ? NO_SUCH_NAME : SERVER_FAILURE);
    }
  }
}
