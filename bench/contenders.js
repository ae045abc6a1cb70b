// planguard and its peers, each set to the same job: the workspace may be written, and credentials may not be read.
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const STORES = ['.ssh', '.aws', '.kube'];

/** The argv before the command, of no guard, of planguard and of the named peers. One that can't run here is named and left out. */
export function contenders({ root, toolsFolder, scratch, home, workspace, planguard, run }, names) {
  spawnSync('bash', [join(root, 'bench/install-peers.sh')], { stdio: ['ignore', 'ignore', 'inherit'] });
  const stores = STORES.map((store) => join(home, store));
  for (const store of stores) mkdirSync(store, { recursive: true });
  for (const folder of [join(scratch, 'tmp'), join(home, '.npm')]) mkdirSync(folder, { recursive: true });
  const settings = (name, network, denyRead = stores) => {
    const filesystem = {
      allowWrite: [workspace, join(scratch, 'tmp'), join(home, '.npm'), '/dev/null'],
      denyRead,
      denyWrite: [],
    };
    writeFileSync(join(scratch, name), JSON.stringify({ filesystem, network }));
    return join(scratch, name);
  };
  const peers = join(toolsFolder, 'peers/node_modules');
  const landstrip = [join(peers, '@landstrip/landstrip-linux-x64/bin/landstrip'), 'run', '--policy'];
  const all = {
    unguarded: [],
    planguard: [planguard, '--mode', 'agent', '--'],
    srt: [join(peers, '.bin/srt'), '--settings', settings('srt.json', { allowedDomains: [], deniedDomains: [] }), '--'],
    landstrip: [...landstrip, settings('landstrip.json', {}), '--'],
    'landstrip hiding nothing': [...landstrip, settings('landstrip-open.json', {}, []), '--'],
    'empty broker': [process.execPath, join(root, 'bench/empty-broker.js')],
    'empty broker without reads': [process.execPath, join(root, 'bench/empty-broker.js'), '--no-reads'],
  };
  const chosen = { unguarded: all.unguarded, planguard: all.planguard };
  for (const name of names) {
    try {
      run([...all[name], 'true']);
      chosen[name] = all[name];
    } catch (error) {
      console.log(`  ${name} is left out: ${error.message}`);
    }
  }
  return chosen;
}

/** The median time of a shell line under each contender, as the shell measures it: without the guard's own start. */
export function timeInside({ run, median }, prefixes, line, { before = () => {}, rounds = 5 } = {}) {
  const timed = `start=$EPOCHREALTIME; { ${line}; } > /dev/null || exit; echo $(( \${EPOCHREALTIME/./} - \${start/./} ))`;
  const times = Object.fromEntries(Object.keys(prefixes).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, prefix] of Object.entries(prefixes)) {
      before();
      const milliseconds = Number(run([...prefix, 'bash', '-c', timed])) / 1000;
      if (round > 0) times[name].push(milliseconds);
    }
  }
  return Object.fromEntries(Object.entries(times).map(([name, list]) => [name, median(list)]));
}

export function ratios({ ms, ratio }, { unguarded, ...guarded }) {
  return [
    `unguarded ${ms(unguarded)}`,
    ...Object.entries(guarded).map(([name, time]) => `${name} ${ratio(time, unguarded)}`),
  ].join(', ');
}

export function writeTree(folder, count) {
  for (let index = 0; index < count; index++) {
    const path = join(folder, `module-${Math.floor(index / 50)}`);
    mkdirSync(path, { recursive: true });
    writeFileSync(join(path, `file-${index}.js`), `export const value${index} = ${index};\n`.repeat(40));
  }
}

export function writeCProject(folder, count) {
  const parts = Array.from({ length: count }, (_, index) => `part${index}`);
  mkdirSync(folder);
  for (const part of parts)
    writeFileSync(join(folder, `${part}.c`), `#include <stdio.h>\nvoid ${part}(void) { puts("${part}"); }\n`);
  writeFileSync(join(folder, 'Makefile'), `all: ${parts.map((part) => `${part}.o`).join(' ')}\n`);
}
