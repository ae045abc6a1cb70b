// A shell that only waits on a socket of ours. If we die, the socket closes, and it starts the clean-up.
import { join } from 'node:path';
import { close } from '../linux/files.ts';
import { SOCK, socketPair } from '../linux/sockets.ts';
import { spawnDetached } from '../linux/spawn.ts';
import { NR, SIGNAL, syscall } from '../linux/system.ts';
import { packageFolder } from '../runtime/folders.ts';
import { watchChild } from './children.ts';
import type { RunFolders } from './run-folders.ts';

export function startWatchdog(markBase: number, { record, scratch }: RunFolders): { pid: number; stop(): void } {
  const [, theirs] = socketPair(SOCK.STREAM);
  const cleanUp = [process.execPath, join(packageFolder, 'dist/watchdog.cjs'), `${markBase}`, record, scratch];
  const pid = spawnDetached(
    ['/bin/sh', '-c', 'cd /; read line <&3; exec "$@"', 'planguard-watchdog', ...cleanUp],
    theirs,
  );
  close(theirs);
  let isAlive = true;
  watchChild(pid, ({ event }) => {
    isAlive &&= event !== 'exited' && event !== 'killed';
  });
  return { pid, stop: () => void (isAlive && syscall(NR.kill, pid, SIGNAL.SIGKILL)) };
}
