// What the rest of planguard may ask of the terminal. Every string is shown as plain text, whatever it holds.

export interface Choice<Id extends string> {
  id: Id;
  label: string;
  /** The letter that picks it. */
  key?: string;
  /** What it is called away from the terminal, if not what its letter stands for (see `wordOf`). */
  word?: string;
}

export interface Question<Id extends string> {
  title: string;
  /** Lines above the choices; they scroll when long. */
  body?: (string | StyledLine)[];
  choices: Choice<Id>[];
  /** Withdraws the question. */
  signal?: AbortSignal;
  /** False for a question that may wait for ever, such as a plan's review. */
  expires?: boolean;
}

export type Style = 'bold' | 'dim' | 'italic' | 'red' | 'green' | 'yellow' | 'cyan';
export type StyledLine = { text: string; style?: Style }[];

export interface PanelAction {
  key: string;
  label: string;
  available?(): boolean;
  run(): Promise<void>;
}

export interface Ui {
  /** False when there is nobody to ask: every question is then answered with undefined at once. */
  readonly interactive: boolean;
  /** The run has a terminal. Without one, questions go to an editor or the like, and take only choices. */
  readonly hasScreen: boolean;
  /** An editor holds a conversation with the agent, which a restart would break. */
  readonly underEditor?: boolean;
  /** Resolves to undefined when dismissed, withdrawn or left unanswered. Questions queue. */
  choose<Id extends string>(question: Question<Id>): Promise<Id | undefined>;
  /** Asks for one line of text. */
  input(title: string, options?: { body?: string[]; signal?: AbortSignal }): Promise<string | undefined>;
  /** Shows scrollable text, which may still be arriving, until the user closes it. */
  show(title: string, text: string | StyledLine[] | AsyncIterable<string>): Promise<void>;
  /** A short message: in the status line, or on stderr when there is no terminal. */
  notify(message: string): void;
  /** Sets or clears a named part of the status line. */
  setStatus(name: string, text: string | undefined): void;
  addPanelAction(action: PanelAction): void;
  /** Gives the user's terminal to something else, such as an editor, and restores the agent's screen after it. */
  lend<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Types a message to the agent, as a paste if the agent takes pastes, and presses Enter. */
  sendToAgent(text: string): void;
  /** The text of the agent's screen. */
  screenText(): Promise<string>;
}

/** One of the agent's descriptors that is to lead to the supervisor's `to`, and not to the caller. */
export interface Redirect {
  fd: number;
  to: number;
  writes: boolean;
}

/** The run's terminal, or its absence, as the supervisor drives it. */
export interface Terminal extends Ui {
  /** The device that becomes the agent's three streams; undefined when planguard's own pass through. */
  readonly device: string | undefined;
  readonly redirects?: Redirect[];
  /** The paths of those streams, where they have one. */
  readonly streamFiles?: string[];
  /** Writes a bell or the like to the user's terminal, between the agent's sequences. */
  alert?(sequence: string): void;
  /** Starts relaying. Questions can be asked before this. */
  attach(run: import('./run.ts').Run): void;
  /** The agent has stopped itself (Ctrl+Z): hands the terminal back to the shell, and resolves after `fg`. */
  suspend(): Promise<void>;
  /** Writes the agent's last output and restores the terminal. Safe to call twice. */
  close(): Promise<void>;
}
