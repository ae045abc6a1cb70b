// Who each process of a run is, and what it may have. broker/calls/exec.ts calls the parts in their order.
import type { Grant, Policy, Role } from '../policy/types.ts';
import type { PluginConfigs } from '../runtime/protocol.ts';
import { withChanges } from './grants/environment.ts';
import { Holders } from './grants/holders.ts';
import { Hooks } from './hooks.ts';
import { type Caller, type Exec, type Host, splitVariable } from './host.ts';
import { OwnFiles } from './own-files.ts';
import { Owners } from './owners.ts';
import { Processes } from './processes.ts';
import { Roles } from './roles.ts';
import { Servers } from './servers.ts';

export class Trust {
  readonly processes = new Processes();
  readonly holders: Holders;
  readonly owners: Owners;
  /** A wrapped shell has neither: it has no agent, and all of it is commands. */
  readonly roles: Roles | undefined;
  readonly servers: Servers | undefined;
  /** Only where the agent's settings have some. */
  readonly hooks: Hooks | undefined;
  private ownFiles: { policy: Policy; files: OwnFiles } | undefined;

  constructor(
    private readonly host: Host,
    { hooks, roles, servers }: Partial<PluginConfigs>,
  ) {
    const own = () => this.own;
    this.holders = new Holders(host, this.processes);
    this.owners = new Owners(host, own);
    this.hooks =
      hooks &&
      new Hooks(host, hooks, this.processes, own, (caller, exec) => this.environmentOf(caller, exec, 'command'));
    this.servers = servers && new Servers(host, servers, own);
    this.roles = roles && new Roles(host, roles, this.processes, this.servers, own);
  }

  get own(): OwnFiles {
    const { policy, policyInput } = this.host;
    if (this.ownFiles?.policy !== policy)
      this.ownFiles = { policy, files: new OwnFiles(policyInput.places, policyInput) };
    return this.ownFiles.files;
  }

  /** The confirmed grant of a process. */
  grantOf(caller: Caller): Grant | undefined {
    if (caller.role === 'server') return this.servers?.grantOf(caller);
    const grant = this.holders.grantOf(caller.pid);
    return this.hooks ? this.hooks.withGrant(caller, grant) : grant;
  }

  /** For a program that the agent starts: takes back planguard's preload, and from a command what it must not see. */
  takenBack(caller: Caller, exec: Exec, role: Role): Record<string, string | undefined> {
    if (caller.role !== 'agent' && caller.role !== 'launcher') return {};
    const withheld = role === 'command' ? (this.host.policyInput.agent.withheld ?? []) : [];
    const changes: Record<string, string | undefined> = Object.fromEntries(withheld.map((name) => [name, undefined]));
    const preload = this.servers?.config.preload;
    const options = preload && exec.env.map(splitVariable).find(([name]) => name === 'NODE_OPTIONS')?.[1];
    if (preload && options?.includes(preload)) changes.NODE_OPTIONS = options.replace(preload, '').trim() || undefined;
    return changes;
  }

  /** The variables that a command will start with, before any review. */
  environmentOf(caller: Caller, exec: Exec, role: Role): string[] {
    return withChanges(exec.env, this.takenBack(caller, exec, role));
  }
}
