// A live run's diff and its list of checkpoints, each made by a process of its own: a large one must not hold up the terminal, or a flip.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { planguardCommand } from '../runtime/folders.ts';

/** Who reads it. The run is shown nothing that it could not read itself. */
export type DiffReader = 'run' | 'run-terminal' | 'panel';

export interface DiffRequest {
  checkpoint?: string;
  stat?: boolean;
  ignored?: boolean;
  colour?: boolean;
  onTerminal?: boolean;
}

export interface DiffResult {
  /** In base64. */
  output: string;
  messages: string;
  status: number;
}

const MAX_MEGABYTES = { run: 64, 'run-terminal': 64, panel: 4 };

export function diffOf(
  runId: string,
  reader: DiffReader,
  { checkpoint, stat, ignored, colour }: DiffRequest,
  signal?: AbortSignal,
): Promise<DiffResult> {
  const flags = [stat && '--stat', ignored && '--ignored', colour && '--color=always'].flatMap((flag) => flag || []);
  const words = ['diff', '--run', runId, '--for', reader, ...flags, '--', ...(checkpoint ? [checkpoint] : [])];
  return outputOf(words, MAX_MEGABYTES[reader], signal);
}

export function checkpointsOf(runId: string, signal: AbortSignal): Promise<DiffResult> {
  return outputOf(['checkpoint', '--list', '--run', runId], MAX_MEGABYTES.run, signal);
}

async function outputOf(words: string[], megabytes: number, signal?: AbortSignal): Promise<DiffResult> {
  signal?.throwIfAborted();
  const [node, main] = planguardCommand as [string, string];
  const child = spawn(node, [main, ...words], { cwd: '/', signal, stdio: ['ignore', 'pipe', 'pipe'] });
  const most = megabytes << 20;
  const chunks: Buffer[] = [];
  let [size, messages] = [0, ''];
  child.stdout.on('data', (chunk: Buffer) => {
    if (size <= most) chunks.push(chunk);
    size += chunk.length;
    if (size > most) child.kill();
  });
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    if (messages.length < most) messages += text;
  });
  const [status] = await once(child, 'close');
  const output = Buffer.concat(chunks).toString('base64');
  if (size <= most) return { output, messages, status: status ?? 125 };
  const cut = `planguard: the diff is cut at ${megabytes} MB. \`planguard diff\` outside the run shows all.\n`;
  return { output, messages: cut, status: 1 };
}
