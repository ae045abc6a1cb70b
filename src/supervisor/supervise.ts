// One run, from its set-up to its summary.
import { readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { keepLog, openLog } from '../audit/writer.ts';
import { recoverInterrupted } from '../checkpoints/recover.ts';
import { withEditor } from '../editors/detect.ts';
import { randomWords } from '../linux/system.ts';
import { emptyRules, type PolicyInput } from '../policy/input.ts';
import type { WaitingPrompt } from '../runtime/answers.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import type { SideRunLimits } from '../runtime/guarded.ts';
import { markBaseFrom } from '../runtime/marks.ts';
import {
  CONTROL_SOCKET,
  INSIDE_VARIABLE,
  LIBRARY_VARIABLE,
  RUN_VARIABLE,
  SIDE_RUN_VARIABLE,
} from '../runtime/names.ts';
import { findPlaces, noAgentAccess } from '../runtime/places.ts';
import type { Feature, Launch, RunOptions } from '../runtime/run.ts';
import { processBirth, type RunInfo, saveRunInfo } from '../runtime/runs.ts';
import { say } from '../runtime/say.ts';
import type { Terminal } from '../runtime/ui.ts';
import { findWorkspace } from '../runtime/workspace.ts';
import { openTerminal } from '../terminal/terminal.ts';
import type { AgentProcess } from './agent-process.ts';
import { BrokerThread } from './broker-thread.ts';
import type { BrokerWorker } from './broker-worker.ts';
import { serveRun } from './control.ts';
import { FEATURES } from './features.ts';
import { givenStreams, inheritedLaunch } from './inheritance.ts';
import type { LAUNCH_CHANNEL } from './launch-plan.ts';
import { endLeftovers, killAll } from './leftovers.ts';
import { LiveRun, modeFault } from './live-run.ts';
import { makeRunFolders, type RunFolders, removeScratch } from './run-folders.ts';
import { Waiting } from './waiting.ts';
import { startWatchdog } from './watchdog.ts';

const MAX_NAMED_LEFTOVERS = 10;
const BLOCKED_STATUS = 123;
/** The launcher's own channel takes this number, so the run never inherits the library's. */
const LIBRARY_CHANNEL: typeof LAUNCH_CHANNEL = 3;

function firstPolicyInput(options: RunOptions, workspace: string, folders: RunFolders): PolicyInput {
  const limits: SideRunLimits = options.side
    ? JSON.parse(readFileSync(process.env[SIDE_RUN_VARIABLE] ?? '', 'utf8'))
    : {};
  const places = findPlaces(workspace, folders.temp, options.rules);
  places.protectedPaths.push(folders.insideSocket);
  places.readOnlyTrees.push(...(limits.readOnlyTrees ?? []));
  if (limits.original !== workspace) places.original = limits.original;
  if (limits.readsCopies) places.copies = { hidden: [], underRules: [] };
  const mode = options.mode ?? (options.only.length > 0 ? 'edit' : 'plan');
  return {
    mode,
    rules: emptyRules(),
    places,
    agent: noAgentAccess(),
    scope: limits.scope ?? { only: [] },
    allowances: [],
  };
}

function firstLaunch(options: RunOptions, folders: RunFolders): Launch {
  const launch = inheritedLaunch(options.command);
  delete launch.env[SIDE_RUN_VARIABLE];
  Object.assign(launch.env, {
    TMPDIR: folders.temp,
    [RUN_VARIABLE]: folders.id,
    [INSIDE_VARIABLE]: folders.insideSocket,
  });
  return launch;
}

function leftoverLines(names: string[]): string[] {
  const more = names.length > MAX_NAMED_LEFTOVERS ? ` and ${names.length - MAX_NAMED_LEFTOVERS} more` : '';
  return names.length > 0
    ? [`ended what was still running: ${names.slice(0, MAX_NAMED_LEFTOVERS).join(', ')}${more}`]
    : [];
}

/** An editor, and a program that listens for prompts, have their own ways to call the user. */
function announcePrompts(run: LiveRun, terminal: Terminal, waiting: Waiting): void {
  let announce: Promise<(prompt: WaitingPrompt) => void> | undefined;
  waiting.listeners.add((prompt) => {
    if (!terminal.hasScreen && (terminal.interactive || !run.options.wait)) return;
    announce ??= import('./announce.ts').then(({ announcer }) => announcer(run, terminal));
    void announce.then((call) => call(prompt));
  });
}

async function finishFeatures(features: Feature[], run: LiveRun): Promise<string[]> {
  const lines: string[] = [];
  for (const feature of features) {
    try {
      lines.push(...((await feature.finish?.(run)) ?? []));
    } catch (error) {
      lines.push(messageOf(error));
    }
  }
  return lines;
}

/** Resolves to the exit status. `agent` and `worker` are already starting, as they take the longest. */
export async function supervise(options: RunOptions, agent: AgentProcess, worker: BrokerWorker): Promise<number> {
  const broker = new BrokerThread(worker);
  // Neither the agent nor a side run is the library's child.
  const isLibrarys = process.env[LIBRARY_VARIABLE] !== undefined;
  delete process.env[LIBRARY_VARIABLE];
  const workspace = findWorkspace(options.workspace);
  if (!options.side) await recoverInterrupted();
  const folders = makeRunFolders(workspace, options.side);
  const markBase = markBaseFrom(randomWords());
  const watchdog = startWatchdog(markBase, folders);
  let fail: (error: unknown) => void = () => {};
  const fault = new Promise<never>((_, reject) => {
    fail = reject;
  });
  fault.catch(() => {});
  process.on('uncaughtException', fail).on('unhandledRejection', fail);

  const started: Feature[] = [];
  const summary: string[] = [];
  let terminal: Terminal | undefined;
  let conclude: ((exitStatus: number) => Promise<void>) | undefined;
  let flushLink: (() => Promise<void>) | undefined;
  let status = 125;
  try {
    const { id, record: folder } = folders;
    const auditLog = openLog(folder, id, (message) => fail(new Failure(message)));
    const name = basename(options.command[0] ?? '');
    const birth = processBirth(process.pid) ?? '';
    const info: RunInfo = {
      v: 1,
      id,
      workspace,
      agent: name,
      started: new Date().toISOString(),
      pid: process.pid,
      birth,
    };
    terminal = await openTerminal({ ...options, folder });
    if (!options.side) terminal = await withEditor(terminal);
    const waiting = new Waiting(terminal);
    const restart = (launch: Launch): Promise<void> => {
      run.log({ kind: 'run', argv: launch.argv.slice(0, 1), detail: { event: 'restart' } });
      return agent.restart(launch);
    };
    const [launch, policyInput] = [firstLaunch(options, folders), firstPolicyInput(options, workspace, folders)];
    policyInput.places.protectedPaths.push(...(terminal.streamFiles ?? []));
    const run: LiveRun = new LiveRun({
      id,
      folder,
      workspace,
      options,
      ui: waiting.ui,
      launch,
      policyInput,
      auditLog,
      broker,
      restart,
      remember: async (allowance, everywhere) =>
        (await import('../rules/remember.ts')).rememberAllowance(allowance, workspace, run.policyInput, everywhere),
      findLogs: async (paths) => (await import('./ignored-logs.ts')).ignoredLogs(paths, run.policyInput.places),
    });
    keepLog(run, auditLog);
    for (const feature of FEATURES) await Promise.race([feature.prepare?.(run), fault]);
    const unusable = modeFault(policyInput, policyInput.mode);
    if (unusable) throw new Failure(`${unusable}.`);

    serveRun(run, info, auditLog, waiting, folders.insideSocket);
    broker.start({
      policyInput,
      pluginConfig: run.pluginConfig,
      markBase,
      terminal: terminal.device,
      streams: givenStreams(terminal),
      insideSocket: folders.insideSocket,
      ownPids: [process.pid, watchdog.pid],
    });
    if (policyInput.places.workspace !== workspace) info.tree = policyInput.places.workspace;
    if (!options.side) saveRunInfo(info);
    run.log({ kind: 'run', argv: options.command, detail: { event: 'start' } });
    conclude = async (exitStatus) => {
      await broker.call('finish').catch(() => {});
      auditLog.flush();
      summary.push(...(await finishFeatures(started, run)));
      run.log({ kind: 'run', detail: { event: 'exit', exitStatus } });
      auditLog.close();
      if (!options.side) saveRunInfo({ ...info, ended: new Date().toISOString(), exitStatus });
    };
    for (const feature of FEATURES) {
      started.push(feature);
      feature.start?.(run);
    }
    terminal.attach(run);
    // Only now: before, no answer could reach the run.
    if (options.wait) waiting.answerers.add('command');
    announcePrompts(run, terminal, waiting);
    if (isLibrarys) flushLink = (await import('./library-link.ts')).linkLibrary(LIBRARY_CHANNEL, run, waiting);
    const { floor } = run.pluginConfig;
    const readable = floor && [...floor.readable, ...floor.spares];
    const running = agent.run(run.launch, { broker, terminal, markBase, interceptReads: run.interceptReads, readable });
    status = await Promise.race([running, broker.death, fault]);
    summary.push(...leftoverLines(await endLeftovers(markBase)));
    for (const feature of started) await Promise.race([feature.beforeFinish?.(run), broker.death, fault]);
    if (options.failOnBlocked && status === 0) {
      await broker.call('flush');
      if (auditLog.blocked > 0) status = BLOCKED_STATUS;
    }
    return status;
  } catch (error) {
    killAll(markBase);
    if (error instanceof Failure) status = error.exitStatus;
    throw error;
  } finally {
    await terminal?.close();
    await conclude?.(status).catch((error) => summary.push(`the run's record is incomplete: ${messageOf(error)}`));
    await flushLink?.();
    for (const line of summary) say(line.startsWith(' ') ? line : `planguard: ${line}`);
    // A run that never started leaves no record.
    rmSync(options.side || !conclude ? folders.record : join(folders.record, CONTROL_SOCKET), {
      recursive: true,
      force: true,
    });
    removeScratch(folders.scratch);
    watchdog.stop();
  }
}
