// Copies a workspace on several threads, and writes its manifest.
import * as fs from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { childOf, readEntry } from '../checkpoints/tree.ts';
import { fsPath } from '../linux/names.ts';
import { packageFolder } from '../runtime/folders.ts';
import { type CopyJob, type CopyResult, fillFolders } from './copier.ts';
import { type Entry, toLine } from './manifest.ts';
import { LARGEST_RELOCATED, moveContent } from './relocate.ts';

const MAX_THREADS = 8;
/** A copy that is over sooner is not worth starting threads for. */
const ALONE_FOR = 50;
/** A thread has its next batches at hand, since the main one copies too and may be slow to answer. */
const BATCHES_AHEAD = 3;
const LARGEST_BATCH = 8;

async function copyOnThreads(job: CopyJob, onResult: (result: CopyResult) => void): Promise<void> {
  const queue = [''];
  const threads = Math.min(availableParallelism(), MAX_THREADS);
  const helpers: { worker: Worker; room: number; ended: Promise<unknown> }[] = [];
  let [outstanding, wake, failure] = [0, () => {}, undefined as unknown];
  const nextBatch = () => queue.splice(-Math.min(LARGEST_BATCH, Math.ceil(queue.length / (threads * BATCHES_AHEAD))));
  const take = (result: CopyResult) => {
    for (const folder of result.folders) queue.push(folder);
    onResult(result);
  };
  const startHelper = () => {
    const worker = new Worker(join(packageFolder, 'dist/copy-worker.cjs'), {
      workerData: job,
      stdout: true,
      stderr: true,
    });
    const helper = { worker, room: 0, ended: new Promise((resolve) => worker.on('exit', resolve)) };
    worker.on('message', (result: CopyResult | undefined) => {
      helper.room += result ? 1 : BATCHES_AHEAD;
      outstanding -= result ? 1 : 0;
      try {
        if (result) take(result);
      } catch (error) {
        failure = error;
      }
      wake();
    });
    worker.on('error', (error) => {
      failure = error;
      wake();
    });
    helpers.push(helper);
  };
  try {
    for (const started = Date.now(); (queue.length > 0 || outstanding > 0) && !failure; ) {
      while (helpers.length < threads - 1 && Date.now() - started > ALONE_FOR) startHelper();
      for (const helper of helpers) {
        for (; helper.room > 0 && queue.length > 0; helper.room--, outstanding++)
          helper.worker.postMessage(nextBatch());
      }
      if (queue.length > 0) take(fillFolders(job, nextBatch()));
      else await new Promise<void>((resolve) => (wake = resolve));
      await nextTurn();
    }
    if (failure) throw failure;
  } finally {
    // Each ends by itself: terminating a thread that is still loading koffi aborts the process.
    for (const { worker } of helpers) worker.postMessage(undefined);
    await Promise.all(helpers.map(({ ended }) => ended));
  }
}

/** Changes a file of the copy without writing through its hard links. */
export function replaceFile(file: string | Buffer, content: Buffer | string): void {
  const { mode, atime, mtime } = fs.lstatSync(file);
  fs.rmSync(file);
  fs.writeFileSync(file, content, { flag: 'wx' });
  fs.chmodSync(file, mode);
  fs.utimesSync(file, atime, mtime);
}

/** Makes hard links what they were, and moves the paths that tools wrote. Returns the entries with new fingerprints. */
function finishFiles({ workspace, copy, movesTo = copy }: CopyJob, shared: Entry[], relocatable: Entry[]): Entry[] {
  const inCopy = ([path]: Entry) => fsPath(childOf(copy, path));
  const firsts = new Map<string, Entry>();
  const changed = new Set<Entry>();
  for (const entry of shared) {
    // With the times, as the workspace may span filesystems.
    const identity = entry.slice(1, 6).join();
    const first = firsts.get(identity);
    firsts.set(identity, first ?? entry);
    if (!first) continue;
    fs.rmSync(inCopy(entry));
    fs.linkSync(inCopy(first), inCopy(entry));
    changed.add(first).add(entry);
  }
  for (const entry of relocatable) {
    const content = readEntry(copy, entry[0], LARGEST_RELOCATED);
    const moved = content && moveContent(content, workspace, movesTo);
    if (moved) replaceFile(inCopy(entry), moved);
    if (moved) changed.add(entry);
  }
  for (const entry of changed) {
    const { ino, ctimeNs } = fs.lstatSync(inCopy(entry), { bigint: true });
    [entry[6], entry[7]] = [`${ino}`, `${ctimeNs}`];
  }
  return [...changed];
}

/** Returns the paths that could not be read. */
export async function copyTree(
  tree: Omit<CopyJob, 'umask'>,
  manifest: string | undefined,
  onProgress: (entries: number) => void,
): Promise<string[]> {
  const job = {
    ...tree,
    umask: Number.parseInt(/Umask:\s*(\d+)/.exec(fs.readFileSync('/proc/self/status', 'latin1'))?.[1] ?? '777', 8),
  };
  const results: CopyResult[] = [];
  const fd = fs.openSync(manifest ?? '/dev/null', 'w', 0o600);
  let entries = 0;
  try {
    fs.mkdirSync(job.copy, { recursive: true, mode: 0o700 });
    await copyOnThreads(job, (result) => {
      fs.writeFileSync(fd, result.manifest);
      results.push({ ...result, manifest: '', folders: [] });
      entries += result.entries;
      onProgress(entries);
    });
    const all = <Key extends 'shared' | 'relocatable' | 'locked'>(key: Key) => results.flatMap((result) => result[key]);
    fs.writeFileSync(fd, toLine(finishFiles(job, all('shared'), all('relocatable'))));
    for (const [path, mode] of all('locked').reverse()) fs.chmodSync(fsPath(childOf(job.copy, path)), mode);
    return results.flatMap(({ unreadable }) => unreadable);
  } finally {
    fs.closeSync(fd);
  }
}
