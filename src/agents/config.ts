// What the feature and its broker plugin tell each other.

/** Where the agent keeps what runs code. All are absolute globs, but the settings files, which are paths. */
export interface CodeConfig {
  state: string[];
  paths: string[];
  /** Markers and locks that lie among those paths. */
  bookkeeping: string[];
  /** Each session writes its own scripts here, and may not change another's. */
  perSession: string[];
  /** The config of a private git folder: its helpers write it, and a file tool may not. */
  byHelpers: string[];
  /** Refused without a question. */
  frozen: string[];
  settings: { file: string; keys: string[] }[];
}

export interface AgentsConfig {
  code: CodeConfig[];
  /** Where content that was not accepted is kept. */
  keptFolder: string;
}

/** A change to what runs code, which needs the user's yes. */
export interface CodeQuestion {
  path: string;
  /** What would change, for people. */
  lines: string[];
  /** The glob that the user may allow for the whole run. */
  folder?: string;
}

export type CodeAnswer = 'yes' | 'folder' | undefined;
