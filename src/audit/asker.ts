// Who a question is about: the model's command and the program in it, without the set-up that agents put around a line.
import { argvOf, markOf, statOf } from '../linux/processes.ts';
import { roleInAnyRun } from '../runtime/marks.ts';
import { commandText, plainLine, shorten } from '../text/plain.ts';
import { shellLineOf } from '../trust/runtimes.ts';
import { commandLine, programOf, wrappedScript } from './command-line.ts';

const MAX_SHOWN = 600;
const MAX_GENERATIONS = 64;

const isAgent = (pid: number): boolean => ['agent', 'launcher'].includes(roleInAnyRun(markOf(pid)) ?? '');
const lineOf = (argv: string[]): string | undefined => wrappedScript(argv) ?? shellLineOf(argv);

/** The line in a shell that the agent itself starts. Any other process could hide code in what looks like set-up. */
export function modelsLine(pid: number, argv: string[]): string | undefined {
  const line = pid > 0 && isAgent(pid) ? wrappedScript(argv) : undefined;
  return line === undefined ? undefined : plainLine(line);
}

/** What the agent started, of which the process is a part. */
function commandAbove(pid: number): string | undefined {
  for (let one = pid, generation = 0; one > 1 && !isAgent(one) && generation < MAX_GENERATIONS; generation++) {
    const parent = statOf(one)?.parent ?? 0;
    if (isAgent(parent)) return plainLine(lineOf(argvOf(one)) ?? '') || commandLine(argvOf(one));
    one = parent;
  }
  return undefined;
}

/** `argv` is the process's own, and `known` a command that the question already shows. */
export function askerLines(pid: number, argv: string[], known?: string): string[] {
  if (pid > 0 && isAgent(pid)) return argv.length > 0 ? [`By: ${programOf(argv)} itself`] : [];
  const command = commandAbove(pid);
  const own = argv.length === 0 ? undefined : plainLine(lineOf(argv) ?? '') || commandText(argv);
  return [
    ...(own && own !== command ? [`By: ${shorten(own, MAX_SHOWN / 2)}`] : []),
    ...(command && command !== known ? [`Command: ${shorten(command, MAX_SHOWN)}`] : []),
  ];
}
