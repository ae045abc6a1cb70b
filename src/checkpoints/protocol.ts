import type { Drop } from './git/dropping.ts';
import type { RewindReport } from './listing.ts';
import type { CheckpointRequest } from './plugin.ts';
import type { RewindRequest } from './rewind-plan.ts';
import type { SaveRequest, SaveResult } from './slow-save.ts';
import type { Store } from './store.ts';

declare module '../runtime/protocol.ts' {
  interface PluginConfigs {
    checkpoints: { store: Store; limit: number };
  }
  interface BrokerAsks {
    'checkpoints.save'(request: SaveRequest): SaveResult;
    'checkpoints.changed'(): void;
    /** A ref or an index changed at this time. */
    'checkpoints.gitChanged'(time: number): void;
    'checkpoints.pin'(drop: Drop): void;
    /** A file now has this name in the store, and no other. */
    'checkpoints.moved'(blob: string): void;
    /** The system gives no more inotify watches. */
    'checkpoints.unwatched'(): void;
    'checkpoints.failed'(problem: string): void;
  }
  interface BrokerServices {
    /** Gives the checkpoint's number, not counting those before a rewind or an apply. */
    'checkpoints.take'(request: CheckpointRequest): number;
    /** Gives the milliseconds until the next look, if one is needed. */
    'checkpoints.look'(): number | undefined;
    'checkpoints.settle'(): void;
    'checkpoints.label'(words: string): void;
    /** Pauses the processes that can write in the workspace, or lets them go on. */
    'checkpoints.pause'(isOn: boolean): void;
    'checkpoints.rewound'(paths: string[]): void;
  }
  interface ControlRequests {
    'checkpoints.take'(request: CheckpointRequest): number;
    'checkpoints.settle'(): void;
    'checkpoints.rewind'(request: RewindRequest): RewindReport;
  }
}
