// What the library and the supervisor that it started say to each other.
import type { ControlRequests } from './protocol.ts';

/** `answers` says whether the program listens for prompts. */
export type FromLibrary = { answers: boolean } | { id: number; name: keyof ControlRequests; payload: unknown };

export type ToLibrary =
  | { event: 'start' | 'mode' | 'blocked' | 'prompt'; values: unknown[] }
  | { id: number; result?: unknown; error?: string };
