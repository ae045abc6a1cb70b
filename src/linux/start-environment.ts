// Changes the environment and the arguments of a process that is stopped at its first instruction. Its stack then
// holds argc, the pointers of argv and of the environment, and the auxiliary vector: a longer copy goes just below them.
import { readProc } from './files.ts';
import { readMemory, readStrings, writeMemory } from './memory.ts';
import { encodeName } from './names.ts';
import { Block, NR, syscall } from './system.ts';

const GETREGSET = 0x4204;
const SETREGSET = 0x4205;
const GENERAL_REGISTERS = 1;
const STACK_POINTER = (process.arch === 'arm64' ? 31 : 19) * 8;
/** The kernel maps 128 KB of stack below the arguments. */
const MAX_BYTES = 96 * 1024;

export interface AddedArguments {
  args: string[];
  /** How many of the process's own arguments follow them. Counted from the end, since a script's gain some in front. */
  followedBy: number;
}

/** False, with nothing changed, when it can't be done. */
export function addStartVariables(
  pid: number,
  variables: Map<string, string | undefined>,
  { args, followedBy }: AddedArguments = { args: [], followedBy: 0 },
): boolean {
  const registers = new Block(512);
  const span = new Block(16).setLong(0, registers.address).setLong(8, registers.bytes.length);
  if (syscall(NR.ptrace, GETREGSET, pid, GENERAL_REGISTERS, span.address) < 0) return false;
  const top = registers.long(STACK_POINTER);

  const count = new Block(8);
  const auxiliary = readProc(`${pid}/auxv`);
  if (!auxiliary || readMemory(pid, top, count, 8) < 0) return false;
  const argc = count.long(0);
  const env = readStrings(pid, top + (argc + 2) * 8);
  if (typeof env === 'number' || followedBy > argc) return false;
  const oldCount = argc + 2 + env.length;
  // A variable with no value is removed.
  const entries = [...variables].flatMap(([name, value]) => (value === undefined ? [] : [`${name}=${value}`]));
  const added = [...args, ...entries].map((text) => encodeName(`${text}\0`));
  let at = (oldCount + added.length + 1) * 8 + auxiliary.length;
  const size = Math.ceil(added.reduce((sum, text) => sum + text.length, at) / 16) * 16;
  if (size > MAX_BYTES) return false;
  const stack = new Block(size);
  if (readMemory(pid, top, stack, oldCount * 8) < 0) return false;

  const bottom = top - size;
  const addresses = added.map((text) => {
    at += text.copy(stack.bytes, at);
    return bottom + at - text.length;
  });
  const old = Array.from({ length: oldCount }, (_, index) => stack.long(index * 8));
  const argv = old.slice(1, argc + 1).toSpliced(argc - followedBy, 0, ...addresses.splice(0, args.length));
  const nameAt = (index: number) => /^[^=]*/.exec(env[index] ?? '')?.[0] ?? '';
  const kept = old.slice(argc + 2).filter((_, index) => !variables.has(nameAt(index)));
  const table = [argv.length, ...argv, 0, ...kept, ...addresses, 0];
  for (const [index, value] of table.entries()) stack.setLong(index * 8, value);
  auxiliary.copy(stack.bytes, table.length * 8);

  // The text of a removed variable would still show in /proc/PID/environ.
  for (const [index, entry] of env.entries()) {
    if (!variables.has(nameAt(index)) || variables.get(nameAt(index)) !== undefined) continue;
    const { length } = encodeName(entry);
    if (length > 0 && writeMemory(pid, old[argc + 2 + index] as number, new Block(length), length) < 0) return false;
  }
  if (writeMemory(pid, bottom, stack, size) < 0) return false;
  registers.setLong(STACK_POINTER, bottom);
  return syscall(NR.ptrace, SETREGSET, pid, GENERAL_REGISTERS, span.address) === 0;
}
