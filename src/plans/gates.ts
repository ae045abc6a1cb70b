// The supervisor's side of a gated run.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parse } from 'smol-toml';
import { agentOf } from '../agents/agent.ts';
import { describeMode } from '../policy/modes.ts';
import { Failure } from '../runtime/failure.ts';
import { shippedRulesFolder } from '../runtime/folders.ts';
import { resolveExisting } from '../runtime/places.ts';
import type { Run, RunSetup } from '../runtime/run.ts';
import { planOfRun } from './handover.ts';
import type { ReadGateConfig } from './read-gate.ts';

const CONTEXT =
  'This run is gated. Nothing may be changed, and no test run, until the user approves a plan. Read each file ' +
  'before you change it, in an earlier step: a search does not count. Give the plan verification commands.';

interface Viewers extends Pick<ReadGateConfig, 'viewers' | 'editing'> {
  tools: Record<string, { name: string; path: string }>;
  threads: Record<string, string>;
}

const gatesState = (): { readTool?: Viewers['tools'][string] } => ({});

export function prepareGates(setup: RunSetup): ReadGateConfig {
  const { options, policyInput } = setup;
  const { base } = describeMode(policyInput.rules, options.mode ?? 'plan');
  if ((base !== 'plan' && base !== 'ask') || options.only.length > 0) {
    throw new Failure('a gated run starts with a plan, which sets its scope. Leave out --mode and --only.');
  }
  policyInput.mode = options.mode ?? 'plan';
  setup.interceptReads = true;
  // `apply` must know that the run was gated, even if it never had a plan.
  planOfRun(setup).save();
  const agent = agentOf(setup);
  agent.addContext(CONTEXT);
  const file = join(shippedRulesFolder, 'gates/viewers.toml');
  const { viewers, editing, tools, threads } = parse(readFileSync(file, 'utf8')) as unknown as Viewers;
  const readTool = agent.hasHooks ? tools[agent.name] : undefined;
  setup.stateOf(gatesState).readTool = readTool;
  if (readTool) agent.watchTools(readTool.name);
  return {
    viewers,
    editing,
    countsOwnReads: !readTool && agent.ownReads !== 'never',
    toolThreads: threads[agent.name],
  };
}

const [FIRST_LOOK_MS, MAX_LOOK_MS] = [5, 500];

/** The broker sees a file opened but not closed, and has no timers. This has it look until each writer is done. */
function watchOwnWrites(run: Run): void {
  let timer: NodeJS.Timeout | undefined;
  const lookAfter = (delay: number): void => {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const stillOpen = await run.callBroker('plans.settle').catch(() => 0);
      if (stillOpen > 0) lookAfter(Math.min(2 * delay, MAX_LOOK_MS));
    }, delay).unref();
  };
  run.onBroker('plans.writing', () => lookAfter(FIRST_LOOK_MS));
}

export function startGates(run: Run): void {
  watchOwnWrites(run);
  const { readTool } = run.stateOf(gatesState);
  agentOf(run).onHook('tool', async ({ tool, input }) => {
    const path: unknown = readTool && tool === readTool.name && Object(input)[readTool.path];
    if (typeof path === 'string') await run.callBroker('plans.read', resolveExisting(resolve(run.launch.cwd, path)));
    return undefined;
  });
}
