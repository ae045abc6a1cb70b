// What the kernel says of a process that is stopped at its first instruction, as opposed to what its exec claimed.
import { procFolder, readLinkAt, readProc } from '../linux/files.ts';
import { decodeList } from '../linux/names.ts';
import { argvOf } from '../linux/processes.ts';
import { type AddedArguments, addStartVariables } from '../linux/start-environment.ts';
import type { Exec } from './host.ts';
import { isSame } from './names.ts';
import { fromFolder } from './program.ts';

export interface Expected {
  /** The real path of the binary that must be running. */
  binary: string;
  /** What the kernel puts before a script's path in argv. */
  before: string[];
}

function startedAsChecked(pid: number, { command, env }: Exec, { binary, before }: Expected): boolean {
  const argv = argvOf(pid);
  const environ = readProc(`${pid}/environ`);
  if (readLinkAt(procFolder, `${pid}/exe`) !== binary || readLinkAt(procFolder, `${pid}/cwd`) !== command.cwd)
    return false;
  if (!environ || !isSame(decodeList(environ), env)) return false;
  if (before.length === 0) return isSame(argv, command.argv);

  // The interpreter opens the script later, by this name. A `..` would lead elsewhere once the folder had moved.
  const script = argv[before.length] ?? '';
  const isPlain = !script.split('/').includes('..');
  const tidy = (name: string) => name.replace(/\/(\.?\/)+/g, '/');
  return (
    (script === command.path || (isPlain && tidy(fromFolder(command.cwd, script)) === tidy(command.path))) &&
    isSame(argv, [...before, script, ...command.argv.slice(1)])
  );
}

/** A process's claim to more than a command has. It counts only if the process starts as it was checked. */
export interface Claim {
  expected: Expected;
  /** To change before its first instruction. With no value, a variable is removed. */
  variables: Record<string, string | undefined>;
  addedArguments?: AddedArguments;
  /** A further reason why it can't count, read from the stopped process. */
  obstacle?(): string | undefined;
  /** Told why it does not count, or that it does. */
  settle(fault: string | undefined): void;
}

/** At the first instruction: settles each claim, and changes the variables. */
export function confirmStart(
  pid: number,
  exec: Exec,
  isStopped: boolean,
  claims: Claim[],
  variables: Claim['variables'],
  toolArguments?: AddedArguments,
): void {
  const faults = claims.map(({ expected, obstacle }) => {
    if (!isStopped) return 'ptrace did not show it starting';
    return startedAsChecked(pid, exec, expected) ? obstacle?.() : 'it did not start as it was checked';
  });
  const sound = claims.filter((_, index) => faults[index] === undefined);
  const changes = new Map(
    [...sound.map((claim) => claim.variables), variables].flatMap((some) => Object.entries(some)),
  );
  const added = sound.find((claim) => claim.addedArguments)?.addedArguments ?? toolArguments;
  const isReady = (changes.size === 0 && !added) || (isStopped && addStartVariables(pid, changes, added));
  for (const [index, claim] of claims.entries())
    claim.settle(faults[index] ?? (isReady ? undefined : 'it has too many arguments'));
}
