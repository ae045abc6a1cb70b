// Changes the environment of a process that is stopped at its first instruction. Its stack then holds argc, the
// pointers of argv and of the environment, and the auxiliary vector: a longer copy goes just below them.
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

/** False, with nothing changed, when it can't be done. */
export function addStartVariables(pid: number, variables: Map<string, string | undefined>): boolean {
  const registers = new Block(512);
  const span = new Block(16).setLong(0, registers.address).setLong(8, registers.bytes.length);
  if (syscall(NR.ptrace, GETREGSET, pid, GENERAL_REGISTERS, span.address) < 0) return false;
  const top = registers.long(STACK_POINTER);

  const count = new Block(8);
  const auxiliary = readProc(`${pid}/auxv`);
  if (!auxiliary || readMemory(pid, top, count, 8) < 0) return false;
  const envAt = (count.long(0) + 2) * 8;
  const env = readStrings(pid, top + envAt);
  if (typeof env === 'number') return false;
  const envEnd = envAt + env.length * 8;
  // A variable with no value is removed.
  const added = [...variables].flatMap(([name, value]) =>
    value === undefined ? [] : [encodeName(`${name}=${value}\0`)],
  );
  const stringsAt = envEnd + (added.length + 1) * 8 + auxiliary.length;
  const size = Math.ceil(added.reduce((sum, entry) => sum + entry.length, stringsAt) / 16) * 16;
  if (size > MAX_BYTES) return false;
  const stack = new Block(size);
  if (readMemory(pid, top, stack, envEnd) < 0) return false;

  const bottom = top - size;
  const pointers = env.flatMap((entry, index) =>
    variables.has(entry.slice(0, entry.indexOf('='))) ? [] : [stack.long(envAt + index * 8)],
  );
  let at = stringsAt;
  for (const entry of added) {
    pointers.push(bottom + at);
    at += entry.copy(stack.bytes, at);
  }
  for (const [index, pointer] of [...pointers, 0].entries()) stack.setLong(envAt + index * 8, pointer);
  auxiliary.copy(stack.bytes, envAt + (pointers.length + 1) * 8);

  if (writeMemory(pid, bottom, stack, size) < 0) return false;
  registers.setLong(STACK_POINTER, bottom);
  return syscall(NR.ptrace, SETREGSET, pid, GENERAL_REGISTERS, span.address) === 0;
}
