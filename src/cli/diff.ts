import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { DiffReader } from '../changes/live-diff.ts';
import { ignoredNote } from '../checkpoints/changes.ts';
import { patchBytes, patchesOf } from '../checkpoints/patch.ts';
import { patchText, statText } from '../checkpoints/patch-text.ts';
import { byPath } from '../checkpoints/steps.ts';
import { namedMatcher } from '../planting/lists.ts';
import { namedLines } from '../planting/named.ts';
import { createPolicy } from '../policy/policy.ts';
import { changesOf } from '../proposals/changes.ts';
import { callFromInside, callRun } from '../runtime/channel.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { INSIDE_VARIABLE, RUN_VARIABLE } from '../runtime/names.ts';
import type { RunInfo } from '../runtime/runs.ts';
import { say } from '../runtime/say.ts';
import { OwnPrograms } from '../trust/unguarded.ts';
import { pickRun } from './pick-run.ts';

interface DiffOptions {
  stat?: boolean;
  ignored?: boolean;
  color?: string | boolean;
  pager: boolean;
  run?: string;
  /** Set by a run's supervisor, which passes the output on. */
  for?: DiffReader;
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

/** The saved files may be hidden from the run, so its supervisor makes the diff. */
async function showFromInside(checkpoint: string | undefined, options: DiffOptions, colour: boolean): Promise<void> {
  if (options.run !== undefined && (await pickRun(options.run)).id !== process.env[RUN_VARIABLE])
    throw new Failure('inside a run, diff shows only that run. Leave out --run, or use another terminal.');
  const request = {
    checkpoint,
    stat: options.stat,
    ignored: options.ignored,
    colour,
    onTerminal: process.stdout.isTTY,
  };
  const { output, messages, status } = await callFromInside('changes.diff', request);
  await write([Buffer.from(output, 'base64')], process.stdout);
  if (messages) say(messages.trimEnd());
  process.exitCode = status;
}

async function hiddenFromRun(run: RunInfo): Promise<(path: string) => boolean> {
  const input = await callRun(run, 'rules.input');
  const { mayHide } = createPolicy(input).hiding();
  return (path) => mayHide(join(input.places.workspace, path));
}

export async function showDiff(wanted: string | undefined, options: DiffOptions): Promise<void> {
  const onTerminal = process.stdout.isTTY;
  const isAuto = options.color === undefined || options.color === 'auto';
  const colour = isAuto ? Boolean(onTerminal) && process.stdout.hasColors() : options.color === 'always';
  if (process.env[INSIDE_VARIABLE]) return showFromInside(wanted, options, colour);
  const run = await pickRun(options.run);
  const isHidden = options.for && options.for !== 'panel' ? await hiddenFromRun(run) : undefined;
  const { files: work, ignored = [], notes } = await changesOf(run, wanted, isHidden);
  const files = options.ignored ? [...work, ...ignored].sort(byPath) : work;
  if (!options.ignored) notes.push(...ignoredNote(ignored));
  const written = [...work, ...ignored]
    .filter(({ now }) => now.state.kind === 'file' || now.state.kind === 'link')
    .map(({ path }) => path);
  const asText = onTerminal || colour || (options.for !== undefined && options.for !== 'run');
  function* chunks(): Generator<string | Buffer> {
    if (options.stat || options.for === 'panel') yield statText(patchesOf(files), colour);
    if (options.stat) return;
    for (const patch of patchesOf(files)) {
      if (options.for === 'panel') yield '\n';
      yield asText ? patchText(patch, colour) : patchBytes(patch);
    }
  }
  if (onTerminal && options.pager && files.length > 0) await page(chunks(), [run.workspace, run.tree ?? run.workspace]);
  else await write(chunks(), process.stdout);
  for (const note of [...notes, ...namedLines(written.filter(namedMatcher()))]) say(`planguard: ${note}`);
}
