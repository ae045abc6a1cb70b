// Compares what `planguard check` says with what a run's broker logged.
const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;
const BATCH = 200;

export const shellLine = (argv) => argv.map(quote).join(' ');

/** The log calls an unanswered prompt a refusal. */
export const asLogged = ({ decision, rule }) => `${decision === 'allow' ? 'allow' : 'deny'} ${rule}`;

export async function checkSteps(box, mode, line) {
  const { stdout, stderr } = await box.planguard(['check', '--json', '--mode', mode, '-c', line]);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout).steps;
}

/** Both verdicts on each of the command records, by command line. */
export async function commandVerdicts(box, mode, records) {
  const commands = records.filter(({ kind }) => kind === 'command');
  const live = Object.fromEntries(
    commands.map((record) => [shellLine([record.path, ...record.argv.slice(1)]), asLogged(record)]),
  );
  const [lines, checked] = [Object.keys(live), {}];
  for (let start = 0; start < lines.length; start += BATCH) {
    for (const step of await checkSteps(box, mode, lines.slice(start, start + BATCH).join('\n'))) {
      if (step.argv && shellLine(step.argv) in live) checked[shellLine(step.argv)] = asLogged(step);
    }
  }
  return { live, checked };
}
