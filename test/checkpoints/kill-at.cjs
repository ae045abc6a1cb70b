// Preloaded: kills the process just before its KILL_AT-th call that changes a file. With no KILL_AT, counts them.
const fs = require('node:fs');

const CHANGING = 'appendFile chmod copyFile link lutimes mkdir rename rm rmdir symlink truncate unlink writeFile';
let calls = 0;
for (const name of CHANGING.split(' ')) {
  const original = fs[`${name}Sync`];
  fs[`${name}Sync`] = (...args) => {
    if (++calls === Number(process.env.KILL_AT)) process.kill(process.pid, 'SIGKILL');
    return original(...args);
  };
}
process.on('exit', () => fs.writeSync(2, `calls: ${calls}\n`));
