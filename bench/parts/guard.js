// What the guard costs, beside no guard and beside its peers. Each may write the workspace and nothing else.
import { spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const title = 'The guard, with its log and checkpoints on';

/** Each contender's argv before the command. A peer that can't run here is named and left out. */
export function contenders({ root, toolsFolder, scratch, workspace, planguard, run }) {
  spawnSync('bash', [join(root, 'bench/install-peers.sh')], { stdio: ['ignore', 'ignore', 'inherit'] });
  const filesystem = { allowWrite: [workspace, join(scratch, 'tmp'), '/dev/null'], denyRead: [], denyWrite: [] };
  mkdirSync(join(scratch, 'tmp'), { recursive: true });
  const settings = (name, network) => {
    writeFileSync(join(scratch, name), JSON.stringify({ filesystem, network }));
    return join(scratch, name);
  };
  const peers = join(toolsFolder, 'peers/node_modules');
  const all = {
    unguarded: [],
    planguard: [planguard, '--mode', 'agent', '--'],
    srt: [join(peers, '.bin/srt'), '--settings', settings('srt.json', { allowedDomains: [], deniedDomains: [] }), '--'],
    landstrip: [
      join(peers, '@landstrip/landstrip-linux-x64/bin/landstrip'),
      'run',
      '--policy',
      settings('landstrip.json', {}),
      '--',
    ],
  };
  for (const name of ['srt', 'landstrip']) {
    try {
      run([...all[name], 'true']);
    } catch (error) {
      console.log(`  ${name} is left out: ${error.message}`);
      delete all[name];
    }
  }
  return all;
}

/** The median time of a shell line under each contender, as the shell measures it: without the guard's own start. */
export function timeInside({ run, median }, prefixes, line, { before = () => {}, rounds = 7 } = {}) {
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

export async function run(tools) {
  const { workspace, compare, ms, ratio } = tools;
  const prefixes = contenders(tools);
  const starts = Object.fromEntries(
    Object.entries(prefixes).map(([name, prefix]) => [name, () => tools.run([...prefix, 'true'])]),
  );
  const start = await compare(
    { ...starts, 'bare Node': () => tools.run([process.execPath, '-e', '0']) },
    { rounds: 15 },
  );

  writeTree(join(workspace, 'tree'), 5000);
  tools.run(['tar', 'cf', 'tree.tar', 'tree']);
  if (process.arch === 'x64') prefixes['empty broker'] = [process.execPath, join(tools.root, 'bench/empty-broker.js')];
  const read = timeInside(tools, prefixes, 'grep -r value4999 tree', { rounds: 11 });
  const spawn = timeInside(tools, prefixes, 'for ((i = 0; i < 500; i++)); do /bin/true; done', { rounds: 11 });
  const clear = () => rmSync(join(workspace, 'out'), { recursive: true, force: true });
  const write = timeInside(tools, prefixes, 'mkdir out && tar xf tree.tar -C out', { before: clear });
  const warmUp = 'for n in 1 2 3; do mkdir -p out/$n && tar xf tree.tar -C out/$n; done; start=$EPOCHREALTIME';
  const { unguarded, planguard, landstrip } = prefixes;
  const few = { unguarded, planguard, ...(landstrip && { landstrip }) };
  const warm = timeInside(tools, few, `${warmUp}; tar xf tree.tar -C out`, { before: clear, rounds: 3 });

  const against = (times, peer) => (times[peer] ? ` (${ratio(times.planguard, times[peer])} ${peer})` : '');
  return [
    {
      name: 'start and exit',
      value:
        Object.entries(start)
          .map(([name, time]) => `${name} ${ms(time)}`)
          .join(', ') + against(start, 'srt'),
      target: 'at most 0.4x srt',
    },
    {
      name: 'grep -r, 5,000 files',
      value: ratios(tools, read) + against(read, 'landstrip'),
      target: 'a third of landstrip',
    },
    {
      name: '500 short commands',
      value: ratios(tools, spawn) + against(spawn, 'landstrip'),
      target: 'at most 1.1x landstrip',
    },
    {
      name: 'tar x, 5,000 files',
      value: ratios(tools, write) + against(write, 'landstrip'),
      target: 'at most 1.1x landstrip',
    },
    { name: 'the fourth of those in a run', value: ratios(tools, warm) + against(warm, 'landstrip') },
  ];
}
