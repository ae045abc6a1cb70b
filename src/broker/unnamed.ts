// Pipes, memfds and deleted files have no path to judge. Any process of the run can open another's for reading.
import { identityOf, listProc, O, procFolder, readProcText, statusAt } from '../linux/files.ts';
import { fieldOf, processesOfRun } from '../linux/processes.ts';
import { ERRNO } from '../linux/system.ts';
import { type Call, Stop } from './call.ts';
import { isMoreTrusted, Thread } from './caller.ts';
import type { Existing } from './resolve.ts';

function isHeldForWriting({ status, fdinfo }: Existing): boolean {
  const text = (fdinfo && readProcText(fdinfo)) ?? '';
  const access = Number.parseInt(fieldOf(text, 'flags'), 8) & O.O_ACCMODE;
  return (access === O.O_WRONLY || access === O.O_RDWR) && fieldOf(text, 'ino') === `${status.inode}`;
}

function holds(pid: number, identity: string): boolean {
  return (listProc(`${pid}/fd`) ?? []).some((fd) => {
    const status = statusAt(procFolder, `${pid}/fd/${fd}`, 0);
    return status !== undefined && identityOf(status) === identity;
  });
}

/** Keeps a command from turning such a look at the agent's pipes and private files into a way to write them. */
export function mustOwnIfUnnamed({ caller }: Call, target: Existing): void {
  if (target.path !== '' || isHeldForWriting(target)) return;
  const { role, markBase } = caller;
  const betters = processesOfRun(markBase).filter((pid) => isMoreTrusted(new Thread(pid, markBase).role, role));
  if (betters.some((pid) => holds(pid, identityOf(target.status)))) throw new Stop(ERRNO.EACCES);
}
