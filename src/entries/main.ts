import { parseRunOptions } from '../cli/run-options.ts';
import { reportFailure } from '../runtime/failure.ts';

async function main(args: string[]): Promise<void> {
  const options = parseRunOptions(args);
  if (options) await (await import('../supervisor/start.ts')).startRun(options);
  else await (await import('../cli/program.ts')).runProgram(args);
}

main(process.argv.slice(2)).catch((error) => {
  process.exitCode = reportFailure(error);
});
