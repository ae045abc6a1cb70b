// What the kernel says of a process, as opposed to what its exec claimed.
import { listProc, O, procFolder, readLinkAt, readProc, readProcText } from '../linux/files.ts';
import { decodeList } from '../linux/names.ts';
import { argvOf, fieldOf } from '../linux/processes.ts';
import { addStartVariables } from '../linux/start-environment.ts';
import type { Permit, Question } from './grants/permit.ts';

export function isSame(a: string[], b: string[]): boolean {
  return a.length === b.length && a.every((word, index) => word === b[index]);
}

function startedAsReviewed(pid: number, { request, env }: Question, { binary, before }: Permit): boolean {
  const argv = argvOf(pid);
  const environ = readProc(`${pid}/environ`);
  if (readLinkAt(procFolder, `${pid}/exe`) !== binary || readLinkAt(procFolder, `${pid}/cwd`) !== request.cwd)
    return false;
  if (!environ || !isSame(decodeList(environ), env)) return false;
  if (before.length === 0) return isSame(argv, request.argv);

  // The interpreter opens the script later, by this name. A `..` would lead elsewhere once the folder had moved.
  const script = argv[before.length] ?? '';
  const isPlain = !script.split('/').includes('..');
  const path = script.startsWith('/') ? script : `${request.cwd}/${script}`;
  const tidy = (name: string) => name.replace(/\/(\.?\/)+/g, '/');
  return (
    (script === request.path || (isPlain && tidy(path) === tidy(request.path))) &&
    isSame(argv, [...before, script, ...request.argv.slice(1)])
  );
}

/** For a process stopped at its first instruction: makes it ready for its grant, or says why it can't have it. */
export function admit(pid: number, question: Question, permit: Permit): string | undefined {
  if (!startedAsReviewed(pid, question, permit)) return 'it did not start as it was checked';
  // Its connection would take the free number, and its output would go to the server.
  if ([0, 1, 2].some((fd) => typeof readLinkAt(procFolder, `${pid}/fd/${fd}`) !== 'string'))
    return 'one of its standard streams is closed';
  const variables = new Map(Object.entries(permit.variables));
  if (variables.size === 0 && !permit.addedArguments) return undefined;
  return addStartVariables(pid, variables, permit.addedArguments) ? undefined : 'it has too many arguments';
}

/** The sockets, besides the three streams, that the next program of this process would inherit. */
export function inheritableSockets(pid: number): string[] {
  return (listProc(`${pid}/fd`) ?? []).flatMap((fd) => {
    const target = fd > 2 ? readLinkAt(procFolder, `${pid}/fd/${fd}`) : undefined;
    if (typeof target !== 'string' || !target.startsWith('socket:')) return [];
    const flags = Number.parseInt(fieldOf(readProcText(`${pid}/fdinfo/${fd}`) ?? '', 'flags'), 8);
    return flags & O.O_CLOEXEC ? [] : [target];
  });
}
