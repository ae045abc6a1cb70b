// The questions that wait for the user, wherever the answer comes from: the terminal, the editor, `planguard answer`
// or the library. `answer` carries the user's authority, so only the user's own channels may reach it.
import { linesOfQuestion, MAX_WAIT_MS, type WaitingPrompt, wordOf } from '../runtime/answers.ts';
import { Failure } from '../runtime/failure.ts';
import type { Question, Terminal, Ui } from '../runtime/ui.ts';

interface Entry {
  prompt: WaitingPrompt;
  question: Question<string>;
  settle(id: string | undefined): void;
}

export class Waiting {
  /** Who, away from the terminal, has undertaken to answer. */
  readonly answerers: Set<'command' | 'library'> = new Set();
  readonly listeners: Set<(prompt: WaitingPrompt) => void> = new Set();
  /** The terminal as features see it, with its questions passing through here. */
  readonly ui: Ui;
  private readonly entries: Entry[] = [];
  private asked = 0;
  /** The prompt that `status` last showed, until it is answered. */
  private shown: number | undefined;

  constructor(private readonly terminal: Terminal) {
    this.ui = Object.create(terminal, {
      interactive: { get: () => terminal.interactive || this.answerers.size > 0 },
      choose: { value: (question: Question<string>) => this.choose(question) },
    });
  }

  private choose(question: Question<string>): Promise<string | undefined> {
    if (!this.ui.interactive || question.signal?.aborted) return Promise.resolve(undefined);
    const [title = '', ...details] = linesOfQuestion(question);
    const answers = question.choices.map((choice) => ({ answer: wordOf(choice), label: choice.label }));
    const prompt = { id: ++this.asked, title, details, answers };
    return new Promise((resolve, reject) => {
      const over = new AbortController();
      const settle = (id: string | undefined): void => {
        if (over.signal.aborted) return;
        over.abort();
        clearTimeout(expiry);
        this.entries.splice(this.entries.indexOf(entry), 1);
        if (id !== undefined && this.shown === prompt.id) this.shown = undefined;
        resolve(id);
      };
      const entry: Entry = { prompt, question, settle };
      const expiry = question.expires === false ? undefined : setTimeout(() => settle(undefined), MAX_WAIT_MS);
      this.entries.push(entry);
      question.signal?.addEventListener('abort', () => settle(undefined), { signal: over.signal });
      for (const listener of this.listeners) listener(prompt);
      if (this.terminal.interactive) this.terminal.choose({ ...question, signal: over.signal }).then(settle, reject);
    });
  }

  /** The oldest, for the user to read. */
  show(): WaitingPrompt | undefined {
    const prompt = this.entries[0]?.prompt;
    this.shown = prompt?.id;
    return prompt;
  }

  /** The run can withdraw a question and put another, so an answer is never taken for one that the user did not mean. */
  answer(word: string, id: number | undefined = this.shown): WaitingPrompt {
    const entry = this.entries.find(({ prompt }) => id === undefined || prompt.id === id);
    if (this.entries.length === 0) throw new Failure('no prompt is waiting.', 1);
    if (!entry) throw new Failure(`prompt ${id} is no longer waiting. \`planguard status\` shows the one that is.`, 1);
    const choice = entry.question.choices.find((one) => wordOf(one) === word);
    // Any question can be dismissed, as with Esc.
    if (!choice && word !== 'no')
      throw new Failure(`this prompt takes: ${entry.question.choices.map(wordOf).join(', ')}.`);
    this.shown = undefined;
    entry.settle(choice?.id);
    return entry.prompt;
  }

  /** With nobody left to answer, each is a no. */
  leave(answerer: 'library'): void {
    this.answerers.delete(answerer);
    if (!this.ui.interactive) for (const { settle } of [...this.entries]) settle(undefined);
  }
}
