// What the agent gets from the user's shell, exactly as the shell gave it.
import { isTerminal, listProc, readProc } from '../linux/files.ts';
import { decodeList } from '../linux/names.ts';
import { NR, syscall } from '../linux/system.ts';
import type { Launch } from '../runtime/run.ts';
import type { Redirect, Terminal } from '../runtime/ui.ts';
import { LAUNCH_CHANNEL } from './launch-plan.ts';

const F_GETFD = 1;
/** What Node puts in place of a byte that is not UTF-8. */
const isMangled = (text: string): boolean => text.includes('\ufffd');
const rawList = (name: string): string[] => decodeList(readProc(`self/${name}`) ?? Buffer.alloc(0));

export function inheritedLaunch(command: string[]): Launch {
  const env = { ...process.env } as Record<string, string>;
  if (Object.values(env).some(isMangled)) {
    for (const pair of rawList('environ')) {
      const name = pair.slice(0, pair.indexOf('='));
      if (name in env) env[name] = pair.slice(name.length + 1);
    }
  }
  return {
    argv: command.some(isMangled) ? rawList('cmdline').slice(-command.length) : [...command],
    env,
    cwd: process.cwd(),
  };
}

const isInherited = (fd: number): boolean => fd <= 2 || syscall(NR.fcntl, fd, F_GETFD) === 0;

export function passedOn(redirects: Redirect[] = []): Redirect[] {
  return redirects.filter(({ fd }) => fd !== LAUNCH_CHANNEL && isInherited(fd));
}

/** Our descriptors that reach the agent: the three streams unless a terminal replaces them, and such as `<(...)`. */
export function givenStreams({ device, redirects = [] }: Terminal): number[] {
  const isPassed = (fd: number): boolean => isInherited(fd) && !(fd <= 2 && device !== undefined && isTerminal(fd));
  return (listProc('self/fd') ?? []).filter(isPassed).map((fd) => redirects.find((one) => one.fd === fd)?.to ?? fd);
}
