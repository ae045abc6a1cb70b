// Every message between threads and over sockets, as `name(payload): result`, in one map for each channel.
// A folder adds its own in its protocol.ts, by merging into these interfaces, so that imports still point one way.
import type { WaitingPrompt } from './answers.ts';
import type { PolicyChange } from './run.ts';
import type { RunStatus } from './status.ts';

/** What the broker asks of the main thread: `host.ask` and `host.tell`, served by `run.onBroker`. */
// biome-ignore lint/suspicious/noEmptyInterface: others merge into it
export interface BrokerAsks {}

/** What the main thread asks of the broker: `run.callBroker`, served by a plugin's `services`. */
export interface BrokerServices {
  /** Adds or lifts a hold on all changes. */
  hold(step: 1 | -1): void;
  /** Answers once all earlier records are sent. */
  flush(): void;
}

/** What the user's other terminals ask: `callRun`, served by `run.onControl`. Nothing inside a run can send one. */
export interface ControlRequests {
  status(): RunStatus;
  flush(): void;
  mode(request: { mode: string; pauseAgent?: boolean }): PolicyChange;
  stopPaused(): void;
  /** The logs that alone keep processes paused, and leaving them open, which gives who is still paused. */
  pausedLogs(): string[];
  keepLogs(logs: string[]): NonNullable<RunStatus['paused']>;
  answer(request: { answer: string; prompt?: number }): WaitingPrompt;
}

/** What anything inside a run can ask: `callFromInside`, served by `run.onInside`. */
export interface InsideRequests {
  status(): RunStatus;
}

/** Plain data for each of the broker's plugins, by its name. */
// biome-ignore lint/suspicious/noEmptyInterface: others merge into it
export interface PluginConfigs {}

export type PayloadOf<Message> = Message extends (...given: infer Given) => unknown ? Given[0] : never;
export type ResultOf<Message> = Message extends (...given: infer _) => infer Result ? Result : never;

/** A message's payload as arguments: it can be left out where there is none. */
export type Sent<Message, Rest extends unknown[] = []> =
  undefined extends PayloadOf<Message>
    ? [payload?: PayloadOf<Message>, ...Partial<Rest>]
    : [payload: PayloadOf<Message>, ...Partial<Rest>];

/** What an honest sender would have sent. It is an object; each field may be missing, or be anything. */
export type Untrusted<Payload> = { readonly [Field in keyof NonNullable<Payload>]?: unknown };

/** A thrown error reaches the sender as its message. `closed` aborts when the sender no longer waits. */
export type Handler<Message, Payload = PayloadOf<Message>> = (
  payload: Payload,
  closed: AbortSignal,
) => ResultOf<Message> | Promise<ResultOf<Message>>;

export type InsideHandler<Message> = Handler<Message, Untrusted<PayloadOf<Message>>>;

/** Sends a request as something inside the run. */
export type InsideCaller = <Name extends keyof InsideRequests>(
  name: Name,
  ...sent: Sent<InsideRequests[Name], [withdrawn: AbortSignal]>
) => Promise<ResultOf<InsideRequests[Name]>>;

/** A handler as a transport holds it, which knows names but not their types. */
export type WireHandler = (payload: unknown, closed: AbortSignal) => unknown;
