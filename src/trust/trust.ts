// Who each process of a run is, and what it may have. broker/calls/exec.ts calls the parts in their order.
import type { Grant, Policy } from '../policy/types.ts';
import type { PluginConfigs } from '../runtime/protocol.ts';
import { withChanges } from './grants/environment.ts';
import { Holders } from './grants/holders.ts';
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
  private ownFiles: { policy: Policy; files: OwnFiles } | undefined;

  constructor(
    private readonly host: Host,
    { roles, servers }: Partial<PluginConfigs>,
  ) {
    const own = () => this.own;
    this.holders = new Holders(host, this.processes);
    this.owners = new Owners(host, own);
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
    return caller.role === 'server' ? this.servers?.grantOf(caller) : this.holders.grantOf(caller.pid);
  }

  /** Takes back what planguard added to the agent's variables, for a program that the agent starts. */
  withoutPreload({ role }: Caller, exec: Exec): Record<string, string | undefined> {
    const preload = role === 'agent' || role === 'launcher' ? this.servers?.config.preload : undefined;
    const options = preload && exec.env.map(splitVariable).find(([name]) => name === 'NODE_OPTIONS')?.[1];
    return preload && options?.includes(preload)
      ? { NODE_OPTIONS: options.replace(preload, '').trim() || undefined }
      : {};
  }

  /** The variables that a command will start with, before any review. */
  environmentOf(caller: Caller, exec: Exec): string[] {
    return withChanges(exec.env, this.withoutPreload(caller, exec));
  }
}
