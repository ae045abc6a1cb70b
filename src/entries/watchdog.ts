// Starts only when the supervisor has died without ending its run.
import { basename } from 'node:path';
import { appendRecord } from '../audit/writer.ts';
import { endKilledRun } from '../checkpoints/killed.ts';
import { NR, syscall } from '../linux/system.ts';
import { say } from '../runtime/say.ts';
import { killAll } from '../supervisor/leftovers.ts';
import { removeScratch } from '../supervisor/run-folders.ts';
import { restoreTerminal } from '../terminal/restore.ts';

const [markBase, folder, scratch] = process.argv.slice(2) as [string, string, string];
const NEWS = 'the supervisor was killed, so every process of the run was ended';

killAll(Number(markBase));
for (const step of [
  () => endKilledRun(folder),
  () => restoreTerminal(folder),
  () => say(`planguard: ${NEWS}. \`planguard log --run ${basename(folder)}\` shows what happened until then.`),
  () => appendRecord(basename(folder), { kind: 'run', reason: NEWS, detail: { event: 'killed' } }, folder),
  () => removeScratch(scratch),
]) {
  try {
    step();
  } catch {
    // The terminal or the disk may be what failed. The other steps still count.
  }
}
// Node's own exit would put back the terminal settings that it found, which were raw.
syscall(NR.exit_group, 0);
