// A child process that is a run's supervisor, with the run's events and actions.
import { type ChildProcess, spawn as spawnChild } from 'node:child_process';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type * as Api from '../../types/index.d.ts';
import type { FromLibrary, ToLibrary } from '../runtime/library-messages.ts';
import { LIBRARY_VARIABLE } from '../runtime/names.ts';
import type { ControlRequests, PayloadOf, ResultOf } from '../runtime/protocol.ts';
import { flagsOf, mainFile, type Place, runCommand } from './command.ts';

type Actions = Omit<Api.RunActions, 'on' | 'once'>;
type Reply = Extract<ToLibrary, { id: number }>;

const ENDED = 'planguard: the run has ended, or never started. Its stderr says why.';

function actionsOn(child: ChildProcess, link: Socket | undefined, place: Place): Actions {
  const replies = new Map<number, (reply: Reply) => void>();
  let [lastId, isOpen] = [0, link !== undefined];
  let started = (_id?: string): void => {};
  const runId = new Promise<string | undefined>((resolve) => {
    started = resolve;
    if (!link) resolve(undefined);
  });
  const send = (message: FromLibrary): void => void link?.write(`${JSON.stringify(message)}\n`);

  function call<Name extends keyof ControlRequests>(name: Name, payload: PayloadOf<ControlRequests[Name]>) {
    return new Promise<ResultOf<ControlRequests[Name]>>((resolve, reject) => {
      if (!isOpen) return reject(new Error(ENDED));
      replies.set(++lastId, ({ result, error }) => (error ? reject(new Error(error)) : resolve(result as never)));
      send({ id: lastId, name, payload });
    });
  }

  async function command(name: string, flags: string[], operand?: string | number): Promise<string> {
    const id = await runId;
    if (id === undefined) throw new Error(ENDED);
    return runCommand([name, `--run=${id}`, ...flags, ...(operand === undefined ? [] : ['--', `${operand}`])], place);
  }

  function promptOf(prompt: Api.WaitingPrompt): Api.Prompt {
    async function answer(word: string): Promise<boolean> {
      const words = prompt.answers.map((one) => one.answer);
      if (word !== 'no' && !words.includes(word)) throw new Error(`planguard: this prompt takes: ${words.join(', ')}.`);
      return call('answer', { answer: word, prompt: prompt.id }).then(Boolean, () => false);
    }
    return { ...prompt, answer };
  }

  function receive(message: ToLibrary): void {
    if ('id' in message) {
      replies.get(message.id)?.(message);
      replies.delete(message.id);
    } else if (message.event === 'start') started(message.values[0] as string);
    else if (message.event === 'prompt') child.emit('prompt', promptOf(message.values[0] as Api.WaitingPrompt));
    else child.emit(message.event, ...message.values);
  }

  if (link)
    createInterface({ input: link })
      .on('line', (line) => line.endsWith('}') && receive(JSON.parse(line)))
      .on('error', () => {});
  link
    ?.on('error', () => {})
    .on('close', () => {
      isOpen = false;
      started();
      for (const [id, reply] of replies) reply({ id, error: ENDED });
    });
  // Later, so that a listener for one prompt has answered it before it counts as gone.
  const tell = (event: string): void => {
    if (event === 'prompt') setImmediate(() => send({ answers: child.listenerCount('prompt') > 0 }));
  };
  child.on('newListener', (event) => event === 'prompt' && send({ answers: true })).on('removeListener', tell);

  return {
    async setMode(mode) {
      const change = await call('mode', { mode });
      if (!change.applied) throw new Error(`planguard: the mode is unchanged: ${change.reason}`);
    },
    answer: async (answer) => void (await call('answer', { answer })),
    status: async () => JSON.parse(await command('status', ['--json'])),
    diff: (checkpoint) => command('diff', [], checkpoint),
    rewind: (checkpoint) => command('rewind', ['--yes'], checkpoint),
  };
}

export const spawn = ((command: string, args: readonly string[] = [], options: Api.SpawnOptions = {}) => {
  if (!Array.isArray(args)) throw new TypeError('planguard: call it as spawn(command, args, options).');
  const { mode, rules, workspace, profile, only, propose, worktree, gated, wait, failOnBlocked, ...rest } = options;
  const { cwd, env = process.env, uid, gid, signal, timeout, killSignal, detached, stdio = 'pipe' } = rest;
  const flags = flagsOf({ mode, rules, workspace, profile, only, propose, worktree, gated, wait, failOnBlocked });
  if (Array.isArray(stdio) && stdio.length > 3) throw new TypeError('planguard: stdio takes at most three streams.');
  const streams = [0, 1, 2].map((fd) => (Array.isArray(stdio) ? stdio[fd] : stdio));
  const child = spawnChild(process.execPath, [mainFile(), ...flags, '--', command, ...args], {
    ...{ cwd, uid, gid, signal, timeout, killSignal, detached },
    env: { ...env, [LIBRARY_VARIABLE]: '1' },
    stdio: [...streams, 'pipe'],
  });
  return Object.assign(child, actionsOn(child, child.stdio?.[3] as Socket | undefined, { cwd, env, uid, gid }));
}) as typeof Api.spawn;
