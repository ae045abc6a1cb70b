// A thread that helps to copy a workspace for a proposal. Its first message says that it is ready.
import { parentPort, workerData } from 'node:worker_threads';
import { fillFolders } from '../proposals/copier.ts';

parentPort?.on('message', (paths: string[] | undefined) => {
  if (paths) parentPort?.postMessage(fillFolders(workerData, paths));
  else parentPort?.close();
});
parentPort?.postMessage(undefined);
