// Where the time of write-heavy work goes: the cost of single calls, once the broker's code is warm.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { contenders } from '../contenders.js';

export const title = 'Microseconds per call';

function measure() {
  const fs = require('node:fs');
  fs.mkdirSync('out');
  const fd = fs.openSync('out/file', 'w');
  const calls = {
    'opening a file for reading': () => fs.closeSync(fs.openSync('out/file', 'r')),
    'fchmod, which the broker performs': () => fs.fchmodSync(fd, 0o644),
    'creating a file, whose descriptor is handed over': (name) => fs.closeSync(fs.openSync(name, 'wx')),
    'deleting it': (name) => fs.unlinkSync(name),
  };
  const times = Object.entries(calls).map(([label, call]) => {
    let start;
    for (let index = 0; index < 20_000; index++) {
      if (index === 10_000) start = performance.now();
      call(`out/${index}`);
    }
    return [label, (performance.now() - start) / 10];
  });
  console.log(JSON.stringify(times));
}

export async function run(tools) {
  const prefixes = contenders(tools, ['landstrip']);
  const results = Object.entries(prefixes).map(([name, prefix]) => {
    rmSync(join(tools.workspace, 'out'), { recursive: true, force: true });
    return [name, JSON.parse(tools.run([...prefix, process.execPath, '-e', `(${measure})()`]))];
  });
  return results[0][1].map(([name], row) => ({
    name,
    value: results.map(([contender, times]) => `${contender} ${times[row][1].toFixed(0)}`).join(', '),
  }));
}
