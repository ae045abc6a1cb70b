// Acts as the run or as the user. Each line of input is a round of operations, at most one for each tree, and is
// answered with the files that are held open. An operation that fails is skipped.
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { createInterface } = require('node:readline');
const koffi = require('koffi');

const renameat2 = koffi.load(null).func('int renameat2(int, const void *, int, const void *, int)');
const RENAME_EXCHANGE = 2;
const bytes = (path) => Buffer.from(path, 'latin1');
const terminated = (path) => Buffer.concat([path, Buffer.of(0)]);
const held = new Map();

function release(tree) {
  if (held.has(tree)) fs.closeSync(held.get(tree).fd);
  held.delete(tree);
}

const operations = {
  write: ({ a, text }) => fs.writeFileSync(a, text),
  append: ({ a, text }) => fs.appendFileSync(a, text),
  large: ({ a, text }) => fs.writeFileSync(a, Buffer.alloc(1_100_000, text)),
  replace({ a, text }) {
    const temp = Buffer.concat([a, bytes('.tmp')]);
    fs.writeFileSync(temp, text);
    fs.renameSync(temp, a);
  },
  disguise({ a, text }) {
    const { atime, mtime, size } = fs.statSync(a);
    fs.writeFileSync(a, Buffer.alloc(size, text));
    fs.utimesSync(a, atime, mtime);
  },
  hold({ tree, a, flags }) {
    release(tree);
    held.set(tree, { fd: fs.openSync(a, flags), flags });
  },
  writeHeld: ({ tree, text }) => fs.writeSync(held.get(tree).fd, text),
  release: ({ tree }) => release(tree),
  truncate: ({ a }) => fs.truncateSync(a, 1),
  touch: ({ a }) => fs.utimesSync(a, 1e9, 1e9),
  mkdir: ({ a }) => fs.mkdirSync(a, { recursive: true }),
  remove: ({ a }) => fs.rmSync(a, { recursive: true }),
  rename: ({ a, b }) => fs.renameSync(a, b),
  exchange: ({ a, b }) => renameat2(-100, terminated(a), -100, terminated(b), RENAME_EXCHANGE),
  chmod: ({ a, mode }) => fs.chmodSync(a, mode),
  symlink: ({ a, target }) => fs.symlinkSync(target, a),
  link: ({ a, b }) => fs.linkSync(a, b),
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const round = JSON.parse(line);
  const script = round.flatMap(({ tree, shell }) => (shell ? `cd "$top/${tree}" && { ${shell}; }\n` : []));
  if (script.length > 0) spawnSync('sh', ['-c', `top=$PWD\n${script.join('')}`], { stdio: 'ignore' });
  for (const { name, tree, a, b, ...rest } of round) {
    try {
      operations[name]?.({ ...rest, tree, a: bytes(`${tree}/${a}`), b: bytes(`${tree}/${b}`) });
    } catch {}
  }
  const files = [...held].map(([tree, { fd, flags }]) => ({ tree, flags, inode: fs.fstatSync(fd).ino }));
  fs.writeSync(1, `${JSON.stringify(files)}\n`);
});
