import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { ignoredNote } from '../checkpoints/changes.ts';
import { patchBytes, patchesOf } from '../checkpoints/patch.ts';
import { patchText, statText } from '../checkpoints/patch-text.ts';
import { byPath } from '../checkpoints/steps.ts';
import { namedMatcher } from '../planting/lists.ts';
import { namedLines } from '../planting/named.ts';
import { changesOf } from '../proposals/changes.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { say } from '../runtime/say.ts';
import { OwnPrograms } from '../trust/unguarded.ts';
import { pickRun } from './pick-run.ts';

interface DiffOptions {
  stat?: boolean;
  ignored?: boolean;
  color?: string | boolean;
  pager: boolean;
  run?: string;
}

async function write(chunks: Iterable<string | Buffer>, to: NodeJS.WritableStream): Promise<void> {
  try {
    await pipeline(Readable.from(chunks), to, { end: to !== process.stdout });
  } catch (error) {
    // The reader has seen enough.
    if (codeOf(error) !== 'EPIPE' && codeOf(error) !== 'ERR_STREAM_PREMATURE_CLOSE') throw error;
  }
}

/** The pager runs unguarded, so it must be the user's own. */
async function page(chunks: Iterable<string | Buffer>, trees: string[]): Promise<void> {
  const own = new OwnPrograms(trees);
  const { PAGER: wanted } = process.env;
  const line = [wanted, 'less'].find((one) => one && own.allowsLine(one));
  if (wanted && line !== wanted)
    say('planguard: $PAGER is missing, or a run could have written it, so it is not used.');
  if (!line) return write(chunks, process.stdout);
  const pager = spawn('/bin/sh', ['-c', line], {
    cwd: '/',
    env: { LESS: 'FRX', ...own.env },
    stdio: ['pipe', 'inherit', 'inherit'],
  });
  // Ctrl+C is the pager's to handle.
  process.on('SIGINT', () => {});
  await Promise.all([write(chunks, pager.stdin), once(pager, 'close')]);
}

export async function showDiff(wanted: string | undefined, options: DiffOptions): Promise<void> {
  if (process.env[INSIDE_VARIABLE])
    throw new Failure('diff works only from outside the run. Use another terminal, or `git diff` here.');
  const run = await pickRun(options.run);
  const { files: work, ignored = [], notes } = await changesOf(run, wanted);
  const files = options.ignored ? [...work, ...ignored].sort(byPath) : work;
  if (!options.ignored) notes.push(...ignoredNote(ignored));
  const written = [...work, ...ignored]
    .filter(({ now }) => now.state.kind === 'file' || now.state.kind === 'link')
    .map(({ path }) => path);
  const onTerminal = process.stdout.isTTY;
  const isAuto = options.color === undefined || options.color === 'auto';
  const colour = isAuto ? onTerminal && process.stdout.hasColors() : options.color === 'always';
  function* chunks(): Generator<string | Buffer> {
    if (options.stat) yield statText(patchesOf(files), colour);
    else
      for (const patch of patchesOf(files)) yield onTerminal || colour ? patchText(patch, colour) : patchBytes(patch);
  }
  if (onTerminal && options.pager && files.length > 0) await page(chunks(), [run.workspace, run.tree ?? run.workspace]);
  else await write(chunks(), process.stdout);
  for (const note of [...notes, ...namedLines(written.filter(namedMatcher()))]) say(`planguard: ${note}`);
}
