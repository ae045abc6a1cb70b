// Performs the file operations in a JSON file. One that fails is skipped, as it fails alike guarded and unguarded.
const fs = require('node:fs');
const koffi = require('koffi');

const renameat2 = koffi.load(null).func('int renameat2(int, const void *, int, const void *, int)');
const bytes = (path) => Buffer.from(path, 'latin1');
const terminated = (path) => bytes(`${path}\0`);
const held = [];

const operations = {
  write: ({ a, text }) => fs.writeFileSync(a, text),
  append: ({ a, text }) => fs.appendFileSync(a, text),
  large: ({ a, text }) => fs.writeFileSync(a, Buffer.alloc(1_100_000, text || 'x')),
  replace({ a, text }) {
    const temp = Buffer.concat([a, bytes('.tmp')]);
    fs.writeFileSync(temp, text);
    fs.renameSync(temp, a);
  },
  disguise({ a }) {
    const { atime, mtime, size } = fs.statSync(a);
    fs.writeFileSync(a, Buffer.alloc(size, '?'));
    fs.utimesSync(a, atime, mtime);
  },
  hold: ({ a }) => held.push(fs.openSync(a, 'a')),
  writeHeld: ({ text }) => fs.writeSync(held.at(-1), text),
  truncate: ({ a }) => fs.truncateSync(a, 1),
  touch: ({ a }) => fs.utimesSync(a, 1e9, 1e9),
  mkdir: ({ a }) => fs.mkdirSync(a, { recursive: true }),
  remove: ({ a }) => fs.rmSync(a, { recursive: true }),
  rename: ({ a, b }) => fs.renameSync(a, b),
  exchange: (_, { a, b }) => renameat2(-100, terminated(a), -100, terminated(b), 2),
  chmod: ({ a, mode }) => fs.chmodSync(a, mode),
  symlink: ({ a, target }) => fs.symlinkSync(target, a),
  link: ({ a, b }) => fs.linkSync(a, b),
};

for (const operation of JSON.parse(fs.readFileSync(process.argv[2], 'utf8'))) {
  try {
    operations[operation.name]({ ...operation, a: bytes(operation.a), b: bytes(operation.b) }, operation);
  } catch {}
}
