import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ratios } from '../contenders.js';

export const title = "A real agent's scripted task: seven tool calls, a model that answers at once, start-up included";

export async function run(tools) {
  const times = join(tools.scratch, 'times.jsonl');
  const options = { cwd: tools.root, env: { ...process.env, PLANGUARD_TIMES: times } };
  tools.run(['bash', 'test/real/install.sh', 'agents'], options);
  tools.run(['npx', 'vitest', 'run', '--project', 'bench'], options);
  const rows = readFileSync(times, 'utf8').trim().split('\n').map(JSON.parse);
  return rows.map(([name, medians]) => ({
    name,
    value: `${ratios(tools, medians)}, ${tools.ms(medians.planguard - medians.unguarded)} added`,
    target: 'at most 1.10x',
  }));
}
