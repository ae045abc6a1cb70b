import type { AgentsConfig, CodeAnswer, CodeConfig, CodeQuestion } from './config.ts';
import type { DesktopConfig } from './desktop.ts';
import type { Relays, Service } from './relay.ts';

type RelayConnections = Record<`agents.relay.${Service}`, (connection: { fd: number }) => void>;

declare module '../runtime/protocol.ts' {
  interface PluginConfigs {
    agents: AgentsConfig;
    desktop: DesktopConfig;
    relay: Relays;
  }
  interface BrokerAsks extends RelayConnections {
    'agents.open'(request: { page: string; isAgents: boolean }): void;
    'agents.consent'(question: CodeQuestion): CodeAnswer;
    'agents.review'(held: { id: number; question: CodeQuestion }): void;
    'agents.held'(): void;
    'agents.rejected'(write: { path: string; reason: string }): void;
  }
  interface BrokerServices {
    'agents.code'(code: CodeConfig[]): void;
    'agents.scripts'(): string[];
    /** Whether a held file is still open. */
    'agents.settle'(): boolean;
    'agents.decide'(answer: { id: number; isAllowed: boolean }): void;
    'agents.relayClosed'(): void;
  }
}
