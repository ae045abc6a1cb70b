import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pty from 'node-pty';

export const title = 'The relay, against the same program on a bare PTY';

const MB = 1024 * 1024;
const FILE_SIZE = 8 * MB;
/** Neither is in any other output. */
const [READY, END] = ['\x01', '\x02'];
const OUTPUTS = {
  'plain text': (at) => `${at} the quick brown fox jumps over the lazy dog, and on to the end of the line\n`,
  'coloured text': (at) =>
    `\x1b[35msrc/file${at}.js\x1b[0m:\x1b[32m${at}\x1b[0m: const \x1b[1;31mmatch\x1b[0m = find(all);\n`,
  'full-screen frames': (at) =>
    `${at ? '' : '\x1b[?1049h'}\x1b[?2026h${Array.from({ length: 20 }, (_, row) => `\x1b[${row + 1};1H\x1b[38;5;${row}m${`cell ${at} `.repeat(6)}\x1b[0m\x1b[K`).join('')}\x1b[?2026l`,
  'scattered cells': (at) =>
    `${at ? '' : '\x1b[?1049h'}\x1b[${((at * 7) % 23) + 1};${((at * 13) % 71) + 1}H\x1b[38;2;${at % 256};90;200m${'─▒é'[at % 3]}${at % 1000}\x1b[0m`,
};

/** Starts a shell line, and resolves once it is ready. `until(mark)` waits for a byte in its output. */
async function start(tools, line, relay) {
  const whole = `stty -echo -icanon; printf '\\1'; ${line}`;
  const [program, ...args] = {
    bare: ['bash', '-c', whole],
    guarded: [tools.planguard, '--', 'bash', '-c', whole],
    // What a second PTY costs by itself: a relay in C that looks at nothing.
    script: ['script', '-qfc', whole, '/dev/null'],
  }[relay];
  const env = { ...tools.env, SHELL: '/bin/bash' };
  const child = pty.spawn(program, args, { cwd: tools.workspace, env, encoding: null, cols: 80, rows: 24 });
  let waiting;
  child.onData((bytes) => waiting && bytes.includes(waiting.mark) && waiting.resolve());
  const until = (mark) => new Promise((resolve) => (waiting = { mark, resolve }));
  await until(READY);
  return {
    child,
    exchange(keys, mark) {
      child.write(keys);
      return until(mark);
    },
    async end() {
      child.kill('SIGTERM');
      await new Promise((resolve) => child.onExit(resolve));
    },
  };
}

async function echo(tools) {
  const sides = [await start(tools, 'exec cat', 'bare'), await start(tools, 'exec cat', 'guarded')];
  const times = [[], []];
  await sleep(1500);
  for (let key = 0; key < 5000; key++) {
    for (const [at, side] of sides.entries()) {
      times[at].push(await tools.time(() => side.exchange('x', 'x')));
      await sleep(1);
    }
  }
  await Promise.all(sides.map((side) => side.end()));
  return [0.5, 0.99].map((share) => {
    const [bare, guarded] = times.map((list) => tools.percentile(list, share));
    return {
      name: `added to a key's echo, p${share * 100}`,
      value: `${tools.ms(guarded - bare)} (${tools.ms(guarded)} against ${tools.ms(bare)})`,
      target: share === 0.99 ? 'under 1 ms' : '',
    };
  });
}

async function throughput(tools, name, piece) {
  let text = '';
  for (let at = 0; text.length < FILE_SIZE; at++) text += piece(at);
  writeFileSync(join(tools.workspace, name), text + END);
  const line = `while read -r; do cat '${name}'; done`;
  const sides = [];
  for (const relay of ['bare', 'guarded', 'script']) sides.push([relay, await start(tools, line, relay)]);
  const exchanges = sides.map(([relay, side]) => [relay, () => side.exchange('\n', END)]);
  const times = await tools.compare(Object.fromEntries(exchanges), { rounds: 100 });
  await Promise.all(sides.map(([, side]) => side.end()));
  const speed = (time) => `${(FILE_SIZE / MB / (time / 1000)).toFixed(0)} MB/s`;
  return {
    name: `throughput, ${name}`,
    value: `${tools.ratio(times.bare, times.guarded)} (${speed(times.guarded)} against ${speed(times.bare)}), script ${tools.ratio(times.bare, times.script)}`,
    target: text.startsWith('\x1b[?1049h') ? 'at least 20 MB/s' : 'at least 0.5x',
  };
}

async function memory(tools) {
  const rounds = (1024 * MB) / FILE_SIZE;
  const side = await start(tools, `while read -r; do cat 'coloured text'; done`, 'guarded');
  let unpaused = 0;
  side.child.onData((bytes) => {
    unpaused += bytes.length;
    if (unpaused < MB) return;
    unpaused = 0;
    side.child.pause();
    setTimeout(() => side.child.resume(), 15);
  });
  for (let round = 0; round < rounds; round++) await side.exchange('\n', END);
  const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${side.child.pid}/status`, 'utf8'))[1]) / 1024;
  await side.end();
  return { name: 'peak memory, 1 GB to a slow reader', value: `${peak.toFixed(0)} MB`, target: 'under 150 MB' };
}

export async function run(tools) {
  const rows = await echo(tools);
  for (const [name, piece] of Object.entries(OUTPUTS)) rows.push(await throughput(tools, name, piece));
  return [...rows, await memory(tools)];
}
