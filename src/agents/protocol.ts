import type { DesktopConfig } from './desktop.ts';
import type { Relays, Service } from './relay.ts';

type RelayConnections = Record<`agents.relay.${Service}`, (connection: { fd: number }) => void>;

declare module '../runtime/protocol.ts' {
  interface PluginConfigs {
    desktop: DesktopConfig;
    relay: Relays;
  }
  interface BrokerAsks extends RelayConnections {
    'agents.open'(request: { page: string; isAgents: boolean }): void;
  }
  interface BrokerServices {
    'agents.relayClosed'(): void;
  }
}
