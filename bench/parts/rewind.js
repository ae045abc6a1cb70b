import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export const title = 'Checkpoints and proposals';

const EDIT = 'for i in {0..9}; do echo "// $RANDOM" >> 0/$i/0.js; done';

/** 100 files a folder, of about 1 KB each. */
function plant(root, files) {
  for (let index = 0; index < files; index++) {
    const folder = join(root, `${Math.floor(index / 1000)}/${Math.floor(index / 100) % 10}`);
    if (index % 100 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${index % 100}.js`), `export const value${index} = ${index};\n`.repeat(30));
  }
  return root;
}

/** A live run of a shell, and the requests that the panel's actions amount to. */
async function startRun({ planguard, env, home, run }, cwd) {
  const child = spawn(planguard, ['--mode', 'agent', '--', 'bash'], { cwd, env, stdio: ['pipe', 'pipe', 'ignore'] });
  const lines = createInterface({ input: child.stdout });
  const send = (line) => {
    child.stdin.write(`${line}; echo\n`);
    return once(lines, 'line');
  };
  const [id] = await send('printf %s $PLANGUARD_RUN');
  await send('sleep 0.1');
  const folder = join(home, '.local/state/planguard/runs', id);
  const request = async (name, payload) => {
    const proof = `proof-${crypto.randomUUID()}`;
    writeFileSync(join(folder, proof), '');
    const socket = connect(join(folder, 'planguard-control.sock'));
    socket.write(`${JSON.stringify({ name, payload, proof })}\n`);
    const reply = JSON.parse(Buffer.concat(await socket.toArray()));
    if (reply.error) throw new Error(reply.error);
    return reply.result;
  };
  const rewound = (summary) => {
    if (!summary.includes('Rewound 10 paths')) throw new Error(summary);
  };
  return {
    send,
    request,
    folder,
    edit: () => send(EDIT),
    end: () => once(child.stdin.end() && child, 'close'),
    contenders: {
      'Checkpoint, in the run': () => request('checkpoints.take', { cause: 'benchmark' }),
      '10-file rewind, in the run': async () => rewound((await request('checkpoints.rewind', {})).summary),
      'Checkpoint, as a command': () => run([planguard, 'checkpoint'], { cwd }),
      '10-file rewind, as a command': () => rewound(run([planguard, 'rewind', '--yes'], { cwd })),
    },
  };
}

async function shadowGit({ run, scratch, time, compare }, cwd) {
  const env = { GIT_DIR: join(scratch, 'shadow'), GIT_WORK_TREE: cwd };
  const snapshot = () => run(['bash', '-c', 'git add -A && git write-tree'], { cwd, env });
  run(['git', 'init', '-q'], { cwd, env });
  const first = await time(snapshot);
  const { later } = await compare({ later: snapshot }, { rounds: 5, before: () => run(['bash', '-c', EDIT], { cwd }) });
  return { first, later };
}

async function checkpointRows(tools, small, large) {
  const { ms, ratio } = tools;
  const git = await shadowGit(tools, large);
  const runs = { small: await startRun(tools, small), large: await startRun(tools, large) };
  const rows = [
    { name: 'Shadow git on 100,000 files', value: `${ms(git.first)} at first, then ${ms(git.later)}`, target: '' },
  ];
  for (const name of Object.keys(runs.small.contenders)) {
    const times = await tools.compare(
      { small: runs.small.contenders[name], large: runs.large.contenders[name] },
      { rounds: 15, before: (size) => runs[size].edit() },
    );
    const faster = `${ratio(git.first, times.large)} its first snapshot, ${ratio(git.later, times.large)} a later one`;
    rows.push(
      {
        name: `${name}: 100,000 files against 1,000`,
        value: `${ratio(times.large, times.small)} (${ms(times.large)})`,
        target: 'at most 1.5x',
      },
      { name: `${name}: speed against shadow git`, value: faster, target: 'at least 10x' },
    );
  }
  await Promise.all([runs.small.end(), runs.large.end()]);
  return rows;
}

async function proposalRow({ run, planguard, scratch, compare, ms, ratio }, cwd, size, target) {
  let copies = 0;
  // Copies stay until the end: ext4 is slow to reuse inodes that were just freed.
  const times = await compare(
    {
      cp: () => run(['cp', '-a', cwd, join(scratch, `copy-${size}-${copies++}`)]),
      proposal: () => run([planguard, '--propose', '--', 'true'], { cwd }),
    },
    { rounds: 3, before: () => run(['sync', '-f', scratch]) },
  );
  const value = `${ratio(times.proposal, times.cp)} (${ms(times.proposal)}, against ${ms(times.cp)})`;
  return { name: `A whole run of --propose against cp -a, ${size} files`, value, target };
}

const bytesIn = ({ run }, folder) => Number.parseInt(run(['du', '-s', '-B1', folder]), 10);
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(2)} MB`;

/** Each turn adds 40 KB to a log, and makes and removes 20 files. Only the first leaves anything else changed. */
async function day(tools, turns) {
  const cwd = plant(join(tools.scratch, `day-${turns}`), 1000);
  const live = await startRun(tools, cwd);
  const idle = bytesIn(tools, live.folder);
  const turn = async (line) => {
    await live.send(line);
    await live.request('checkpoints.take', { cause: 'benchmark' });
  };
  const work = await tools.time(async () => {
    for (let index = 0; index < turns; index++) await turn('head -c 30000 /dev/urandom | base64 >> app.log');
    await turn(EDIT);
    for (let index = 0; index < turns; index++) await turn('mkdir t; touch t/{1..20}; rm -r t');
  });
  await live.end();
  const disk = bytesIn(tools, live.folder) - idle;
  let output;
  const rewind = await tools.time(() => (output = tools.run([tools.planguard, 'rewind', '--yes'], { cwd })));
  if (!output.includes('Rewound 10 paths')) throw new Error(output);
  return { disk, work, rewind };
}

async function growthRows(tools) {
  const [short, long] = [await day(tools, 25), await day(tools, 250)];
  const measures = [
    ['disk', 'disk', megabytes],
    ['work', 'time of the run', tools.ms],
    ['rewind', 'time of a plain rewind', tools.ms],
  ];
  return measures.map(([key, name, format]) => ({
    name: `500 checkpoints against 50: ${name}`,
    value: `${tools.ratio(long[key], short[key])} (${format(long[key])})`,
    target: 'at most 12x',
  }));
}

async function largeFileRow(tools) {
  const cwd = join(tools.scratch, 'one-file');
  mkdirSync(cwd);
  tools.run(['bash', '-c', 'head -c 500000000 /dev/urandom > data'], { cwd });
  const live = await startRun(tools, cwd);
  const [sizes, times] = [[], []];
  for (let index = 0; index < 4; index++) {
    const line = `printf x | dd of=data bs=1 seek=${index * 123_456_789} conv=notrunc status=none`;
    times.push(await tools.time(() => live.send(line)));
    await live.request('checkpoints.take', { cause: 'benchmark' });
    sizes.push(bytesIn(tools, live.folder));
  }
  await live.end();
  const most = Math.max(...sizes.slice(1).map((size, index) => size - sizes[index]));
  const value = `${megabytes(most)} (and ${tools.ms(Math.max(...times.slice(1)))}), after ${megabytes(sizes[0])} for the first`;
  return { name: 'A one-byte change to a 500 MB file', value, target: 'under 5 MB' };
}

export async function costRows(tools) {
  return [...(await growthRows(tools)), await largeFileRow(tools)];
}

export async function run(tools) {
  const [small, large] = [plant(join(tools.scratch, 'small'), 1000), plant(join(tools.scratch, 'large'), 100_000)];
  return [
    await proposalRow(tools, small, '1,000', ''),
    await proposalRow(tools, large, '100,000', 'at most 1x'),
    ...(await checkpointRows(tools, small, large)),
    ...(await costRows(tools)),
  ];
}
