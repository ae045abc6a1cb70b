export interface PlantingConfig {
  /** Where content that was not accepted is kept. */
  keptFolder: string;
  /** Whether the run has a terminal. */
  canAsk: boolean;
  isProposal: boolean;
}

/** A change that needs the user's yes. */
export interface Question {
  path: string;
  /** What would change, for people. */
  lines: string[];
  /** The glob that the user may allow for the whole run. */
  folder?: string;
}

export type Answer = 'yes' | 'folder' | undefined;

declare module '../runtime/protocol.ts' {
  interface PluginConfigs {
    planting: PlantingConfig;
  }
  interface BrokerAsks {
    'planting.consent'(question: Question): Answer;
    'planting.held'(): void;
    'planting.rejected'(write: { path: string; reason: string; isRemoved?: boolean }): void;
    'planting.named'(written: { paths: string[] }): void;
  }
  interface BrokerServices {
    /** Whether a held file is still open, or waits for an answer. */
    'planting.settle'(): boolean;
  }
}
