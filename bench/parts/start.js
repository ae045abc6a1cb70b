import { contenders } from '../contenders.js';

export const title = 'Start and exit';

export async function run(tools) {
  const prefixes = { ...contenders(tools, ['srt', 'landstrip']), 'bare Node': [process.execPath, '-e'] };
  const starts = Object.entries(prefixes).map(([name, prefix]) => [name, () => tools.run([...prefix, 'true'])]);
  const times = await tools.compare(Object.fromEntries(starts), { rounds: 21 });
  return [
    ...Object.entries(times).map(([name, time]) => ({ name, value: tools.ms(time) })),
    ...(times.srt ? [{ name: 'against srt', value: tools.ratio(times.planguard, times.srt), target: '0.4x' }] : []),
  ];
}
