import type { RewindReport } from './live.ts';
import type { CheckpointRequest } from './plugin.ts';
import type { SaveRequest, SaveResult } from './slow-save.ts';
import type { State } from './state.ts';
import type { Store } from './store.ts';

declare module '../runtime/protocol.ts' {
  interface PluginConfigs {
    checkpoints: Store;
  }
  interface BrokerAsks {
    'checkpoints.save'(request: SaveRequest): SaveResult;
    'checkpoints.changed'(): void;
    'checkpoints.failed'(problem: string): void;
  }
  interface BrokerServices {
    /** Gives the checkpoint's number. */
    'checkpoints.take'(request: CheckpointRequest): number;
    /** Gives the milliseconds until the next look, if one is needed. */
    'checkpoints.look'(): number | undefined;
    'checkpoints.settle'(): void;
    'checkpoints.rewound'(states: [string, State][]): void;
  }
  interface ControlRequests {
    'checkpoints.take'(request: CheckpointRequest): number;
    'checkpoints.settle'(): void;
    'checkpoints.rewind'(request: { wanted?: string }): RewindReport;
  }
}
