// tmux acts on its prefix keys and root bindings itself, so planguard would never see them.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { tmuxSocket } from '../runtime/places.ts';
import { findWorkspace } from '../runtime/workspace.ts';
import { type Binding, bindingsOf, parseKey } from '../text/keys.ts';
import { OwnPrograms } from '../trust/unguarded.ts';

const LIST_KEYS = 'show-options -gv prefix ; show-options -gv prefix2 ; list-keys -T root'.split(' ');

async function tmuxKeys(): Promise<string[]> {
  const socket = tmuxSocket();
  if (!socket) return [];
  const own = new OwnPrograms([findWorkspace()]);
  const program = own.find('tmux');
  if (!program) return [];
  const options = { env: own.env, timeout: 2000 };
  const { stdout = '' } = await promisify(execFile)(program, ['-S', socket, ...LIST_KEYS], options).catch(
    (error: { stdout?: string }) => error,
  );
  return stdout.split('\n').map((line) => /^(?:bind-key\s+(?:-r\s+)?-T root\s+)?(\S*)/.exec(line)?.[1] ?? '');
}

/** One sentence for each of planguard's keys that the surrounding tmux has taken. */
export async function keysTakenByTmux(keys?: { flip?: string; panel?: string }): Promise<string[]> {
  const taken = (await tmuxKeys()).map((name) => name.replace(/^(["'])(.*)\1$/, '$2').replace(/\\(.)/, '$1'));
  return Object.entries(bindingsOf(keys)).flatMap(([action, { label }]: [string, Binding]) =>
    taken.some((name) => parseKey(name)?.label === label)
      ? [`tmux has taken ${label}. Set another \`${action}\` key under [keys] in your rules, or unbind it in tmux.`]
      : [],
  );
}
