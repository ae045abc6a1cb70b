// A terminal's settings, size and foreground group, through libc. The layouts are the same on x64 and arm64.
import { libc } from './system.ts';

const tcgetattr = libc.func('int tcgetattr(int, void *)');
const tcsetattr = libc.func('int tcsetattr(int, int, void *)');
const cfmakeraw = libc.func('void cfmakeraw(void *)');
const libcIoctl = libc.func('int ioctl(int, unsigned long, ...)');

const TERMIOS_SIZE = 64;
const LOCAL_FLAGS_AT = 12;
const SUSPEND_CHARACTER_AT = 27;
const [ISIG, ICANON, ECHO] = [1, 2, 8];
const TCSANOW = 0;
const TIOCGPGRP = 0x540f;
const TIOCGWINSZ = 0x5413;
const TIOCSWINSZ = 0x5414;
const TIOCGSID = 0x5429;
const TIOCGPTN = 0x80045430;
const TIOCSPTLCK = 0x40045431;

export interface WindowSize {
  rows: number;
  columns: number;
  /** In pixels; zero when the terminal does not say. */
  width: number;
  height: number;
}

function ioctl(fd: number, request: number, argument: Buffer = Buffer.alloc(8)): Buffer {
  libcIoctl(fd, request, 'void *', argument);
  return argument;
}

/** Undefined once the terminal has hung up. */
export function readTermios(fd: number): Buffer | undefined {
  const termios = Buffer.alloc(TERMIOS_SIZE);
  return tcgetattr(fd, termios) === 0 ? termios : undefined;
}

/** A background job stops here until it is in the foreground again. */
export function writeTermios(fd: number, termios: Buffer): void {
  tcsetattr(fd, TCSANOW, termios);
}

export function rawTermios(termios: Buffer): Buffer {
  const raw = Buffer.from(termios);
  cfmakeraw(raw);
  return raw;
}

/** The byte that the terminal turns into SIGTSTP, if it does that now. */
export function suspendCharacter(fd: number): number | undefined {
  const termios = readTermios(fd);
  return (termios && termios.readUInt32LE(LOCAL_FLAGS_AT) & ISIG && termios[SUSPEND_CHARACTER_AT]) || undefined;
}

/** Whole lines with no echo: that is how a password is read. */
export function readsSecret(fd: number): boolean {
  return ((readTermios(fd)?.readUInt32LE(LOCAL_FLAGS_AT) ?? ICANON) & (ICANON | ECHO)) === ICANON;
}

export function readWindowSize(fd: number): WindowSize {
  const size = ioctl(fd, TIOCGWINSZ);
  const field = (index: number): number => size.readUInt16LE(index * 2);
  return { rows: field(0), columns: field(1), width: field(2), height: field(3) };
}

export function writeWindowSize(fd: number, { rows, columns, width, height }: WindowSize): void {
  ioctl(fd, TIOCSWINSZ, Buffer.from(Uint16Array.of(rows, columns, width, height).buffer));
}

/** Zero when there is none. */
export function foregroundGroup(fd: number): number {
  return ioctl(fd, TIOCGPGRP).readInt32LE();
}

/** The leader of the session that the terminal controls; zero when there is none. */
export function sessionLeader(fd: number): number {
  return ioctl(fd, TIOCGSID).readInt32LE();
}

/** Lets the other side of a new pseudo-terminal be opened, and returns its path. */
export function unlockSlave(master: number): string {
  ioctl(master, TIOCSPTLCK);
  // A failure leaves the -1, and not the number of another's terminal.
  return `/dev/pts/${ioctl(master, TIOCGPTN, Buffer.alloc(4, 0xff)).readInt32LE()}`;
}

/** Lets this process change and write to its terminal from the background. */
export function ignoreBackgroundStops(): void {
  const [SIGTTOU, SIG_IGN] = [22, 1];
  libc.func('intptr_t signal(int, intptr_t)')(SIGTTOU, SIG_IGN);
}

/**
 * Node takes a descriptor for a stream only if it is a socket or a pipe, and its own terminal streams block or spin
 * when the other side is full. So the stream is made on a socket, and the terminal then takes that socket's number.
 */
export function adoptAsSocket<Stream>(fd: number, create: (socket: number) => Stream): Stream {
  const [AF_UNIX, SOCK_STREAM, O_CLOEXEC] = [1, 1, 0o2000000];
  const socket: number = libc.func('int socket(int, int, int)')(AF_UNIX, SOCK_STREAM | O_CLOEXEC, 0);
  const stream = create(socket);
  libc.func('int dup3(int, int, int)')(fd, socket, O_CLOEXEC);
  return stream;
}
