import type { AgentsConfig, CodeAnswer, CodeQuestion, Identity } from './config.ts';
import type { Service } from './relay.ts';

type RelayConnections = Record<`agents.relay.${Service}`, (connection: { fd: number }) => void>;

declare module '../runtime/protocol.ts' {
  interface PluginConfigs {
    agents: AgentsConfig;
  }
  interface BrokerAsks extends RelayConnections {
    'agents.identified'(agent: { names: string[] }): Identity;
    'agents.open'(request: { page: string }): void;
    'agents.consent'(question: CodeQuestion): CodeAnswer;
    'agents.review'(held: { id: number; question: CodeQuestion }): void;
    'agents.held'(): void;
    'agents.rejected'(write: { path: string; reason: string }): void;
  }
  interface BrokerServices {
    'agents.warmUp'(): void;
    /** Whether a held file is still open. */
    'agents.settle'(): boolean;
    'agents.decide'(answer: { id: number; isAllowed: boolean }): void;
    'agents.relayClosed'(): void;
  }
}
