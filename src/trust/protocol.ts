import type { Question, Review } from './grants/permit.ts';
import type { HooksConfig } from './hooks.ts';
import type { Identity, RolesConfig } from './roles.ts';
import type { KnownServer, Offer, ServersConfig } from './servers.ts';

declare module '../runtime/protocol.ts' {
  interface PluginConfigs {
    roles: RolesConfig;
    hooks: HooksConfig;
    servers: ServersConfig;
  }
  interface BrokerAsks {
    'trust.review'(question: Question): Review;
    'trust.identified'(agent: { names: string[] }): Identity;
    /** The real paths of the scripts that the agent's settings name. */
    'trust.namedScripts'(): string[];
    'trust.offer'(server: { argv: string[]; cwd: string }): Offer;
  }
  interface BrokerServices {
    'trust.addServer'(server: KnownServer): void;
  }
}
