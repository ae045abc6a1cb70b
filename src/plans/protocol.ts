import type { Decision } from './decisions.ts';
import type { PlansConfig } from './plugin.ts';
import type { PlanState } from './store.ts';

export interface Submission {
  plan?: string;
  path?: string;
}

/** The agent's tools, and what its hooks do when it enters or leaves its own plan mode. The texts are for the model. */
export interface PlanTools {
  'plan.enter'(input: { reason?: string }): string;
  'plan.ownEnter'(): string;
  'plan.submit'(input: Submission): string;
  'plan.ownExit'(input: Submission): { approved: boolean; text: string };
  'plan.ask'(input: { question: string; options?: (string | { label: string; description?: string })[] }): string;
  'plan.step'(input: { step: number; note?: string }): string;
  'plan.scope'(input: { files: string[]; reason?: string }): string;
  'plan.status'(): string;
}

declare module '../runtime/protocol.ts' {
  interface PluginConfigs {
    plans: PlansConfig;
  }
  interface BrokerAsks {
    'plans.written'(file: { path: string; pid: number }): void;
    'plans.writing'(): void;
  }
  interface BrokerServices {
    /** Gives the number of files that are still open. */
    'plans.settle'(): number;
    'plans.read'(path: string): void;
  }
  interface ControlRequests {
    'plan.decide'(decision: Decision): PlanState;
  }
  interface InsideRequests extends PlanTools {}
}
