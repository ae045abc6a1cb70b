// Runs a program with what Docker's default seccomp profile denies to a container: namespaces, pidfd_getfd, kcmp and keyrings.
const arm = process.arch === 'arm64';
const { sys, bytes, words } = require('./probe-kit.cjs')({
  prctl: arm ? 167 : 157,
  fcntl: arm ? 25 : 72,
  execve: arm ? 221 : 59,
});

const denied = arm ? [97, 268, 438, 272, 217, 218, 219] : [272, 308, 438, 312, 248, 249, 250];
const instruction = (operation, ifTrue, ifFalse, operand) =>
  Buffer.from(new Uint32Array([operation | (ifTrue << 16) | (ifFalse << 24), operand]).buffer);
const program = [
  instruction(0x20, 0, 0, 0),
  ...denied.map((number, index) => instruction(0x15, denied.length - index + 3, 0, number)),
  // clone with a namespace flag
  instruction(0x15, 0, 2, arm ? 220 : 56),
  instruction(0x20, 0, 0, 16),
  instruction(0x45, 1, 0, 0x7e020000),
  instruction(0x06, 0, 0, 0x7fff0000),
  instruction(0x06, 0, 0, 0x50001),
];
const list = (strings) => words(...strings.map((text) => bytes(text)), 0);

for (const fd of [0, 1, 2]) sys('fcntl', fd, 2, 0);
sys('prctl', 38, 1);
const installed = sys('prctl', 22, 2, words(program.length, bytes(...program)));
const environment = list(Object.entries(process.env).map((pair) => pair.join('=')));
throw new Error(installed === 0 ? sys('execve', process.argv[2], list(process.argv.slice(2)), environment) : installed);
