// Reading a log of a million records, and what a million refusals leave in one.
import { appendFileSync, closeSync, mkdirSync, openSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const title = 'Audit log';

const RECORDS = 1_000_000;
const TARGET = 'under 5 s and 200 MB';

/** A long run: a command every 20 records, a flip every 50,000, and every `refusalEvery`th write refused. */
function recordAt(index, workspace, refusalEvery) {
  const job = Math.floor(index / 20);
  const [pid, argv] = [1000 + job, ['node', 'scripts/generate.js', '--part', `${job}`]];
  const mode = Math.floor(index / 50_000) % 2 ? 'agent' : 'plan';
  if (index % 50_000 === 0) return { mode, kind: 'mode', detail: { to: mode, by: 'hotkey' } };
  const common = { mode, kind: 'write', decision: 'allow', pid, ppid: 999, argv };
  if (index % 20 === 1) return { ...common, kind: 'command', path: '/usr/bin/node', rule: `mode:${mode}` };
  const path = `${workspace}/packages/p${job % 40}/src/file-${index}.ts`;
  const refusal = index % refusalEvery === 0 && { decision: 'deny', reason: `${mode} mode does not change this file` };
  return { ...common, path, operation: 'open', rule: `mode:${mode}`, ...refusal };
}

function writeRun({ home, workspace }, id, records, refusalEvery) {
  const folder = join(home, '.local/state/planguard/runs', id);
  mkdirSync(folder, { recursive: true });
  const start = Date.now() - 3 * records;
  const timeAt = (index) => new Date(start + 3 * index).toISOString();
  for (let first = 0; first < records; first += 1000) {
    const lines = Array.from({ length: 1000 }, (_, offset) => {
      const index = first + offset;
      return `${JSON.stringify({ v: 1, time: timeAt(index), run: id, ...recordAt(index, workspace, refusalEvery) })}\n`;
    });
    appendFileSync(join(folder, 'audit.jsonl'), lines.join(''));
  }
  const run = { v: 1, id, workspace, agent: 'bench', started: timeAt(0), ended: timeAt(records), exitStatus: 0 };
  writeFileSync(join(folder, 'run.json'), JSON.stringify({ ...run, pid: 1, birth: '' }));
  return folder;
}

export async function run(tools) {
  const [probe, peak, output] = ['peak.cjs', 'peak', 'output'].map((name) => join(tools.scratch, name));
  const report = `require('fs').writeFileSync(${JSON.stringify(peak)}, require('fs').readFileSync('/proc/self/status'))`;
  writeFileSync(probe, `process.on('exit', () => ${report})`);

  async function measure(id, args) {
    const times = [];
    for (let round = 0; round < 3; round++) {
      const stdout = openSync(output, 'w');
      const argv = [process.execPath, '-r', probe, tools.planguard, ...args, '--run', id];
      times.push(await tools.time(() => tools.run(argv, { stdio: ['ignore', stdout, 'pipe'] })));
      closeSync(stdout);
    }
    const kilobytes = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(peak, 'utf8'))[1]);
    return `${(tools.median(times) / 1000).toFixed(2)} s, ${Math.round(kilobytes / 1024)} MB`;
  }

  const rows = [];
  for (const [label, records, refusalEvery, others] of [
    ['1,000 records', 1000, 10, []],
    ['a million records, 10% refusals', RECORDS, 10, [['log'], ['log', '--why', 'packages/p0/src/file-3.ts']]],
    ['a million records, 95% refusals', RECORDS, 1, []],
  ]) {
    const id = `bench-${records}-${refusalEvery}`;
    const folder = writeRun(tools, id, records, refusalEvery);
    for (const [index, args] of [['log', '--blocked'], ['report'], ...others].entries()) {
      const target = records === RECORDS && index < 2 ? TARGET : '';
      rows.push({ name: `${args.slice(0, 2).join(' ')}, ${label}`, value: await measure(id, args), target });
    }
    rmSync(folder, { recursive: true });
  }
  return [...rows, ...flood(tools)];
}

/** Real refusals, each of another path. The writer reads its supervisor's peak memory once it is done. */
function flood({ planguard, run, home }) {
  const script = `const fs = require('fs');
    for (let i = 0; i < ${RECORDS}; i++) try { fs.openSync(Math.random().toString(36).slice(2), 'w') } catch {}
    console.log(/VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/' + process.ppid + '/status', 'utf8'))[1])`;
  const kilobytes = Number(run([planguard, '--', 'bash', '-c', 'exec node -e "$0" 2>/dev/null', script]));
  const records = run([planguard, 'log', '--blocked', '--json']).trim().split('\n').map(JSON.parse);
  const counted = records.reduce((sum, { count = 1 }) => sum + count, 0);
  const { size } = statSync(join(home, '.local/state/planguard/runs', records[0].run, 'audit.jsonl'));
  const name = 'a million refused writes';
  return [
    { name: `${name}: counted`, value: counted.toLocaleString('en'), target: '1,000,000' },
    { name: `${name}: log`, value: `${(size / 2 ** 20).toFixed(1)} MB`, target: 'under 20 MB' },
    { name: `${name}: supervisor`, value: `${Math.round(kilobytes / 1024)} MB`, target: 'under 200 MB' },
  ];
}
