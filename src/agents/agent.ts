// The run's agent, as other features see it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { lineageOf } from '../policy/modes.ts';
import { packageFolder } from '../runtime/folders.ts';
import type { Launch, Run, RunSetup } from '../runtime/run.ts';
import { saveFile } from '../runtime/runs.ts';
import { expandAll, withRealPlaces } from './access.ts';
import { conversationFree, parseArguments } from './arguments.ts';
import { modeNote } from './context.ts';
import { type Document, mergeDocuments } from './documents.ts';
import type { HookEvent } from './hook-settings.ts';
import { composeLaunch, modeArguments, type Recipe, saveContext, startsConversation } from './launch.ts';
import { localPortOf } from './ports.ts';
import type { Picked } from './profiles.ts';
import { firstRecipe } from './recipe.ts';
import type { Profile } from './schema.ts';
import { typeWhenReady } from './typing.ts';
import { askVersion, isAtLeast } from './version.ts';

/** What a hook reports. It comes from inside the run, so anything there can send it. */
export interface HookCall {
  tool?: string;
  input?: unknown;
  /** The MCP server that the tool belongs to, where the agent says so. */
  server?: string;
  /** The agent's own permission mode. */
  sessionMode?: string;
  /** Where the tool's relative paths start. */
  folder?: string;
  /** At a turn, what the user wrote. */
  prompt?: string;
}

export interface HookAnswer {
  context?: string;
  /** Stops the tool, and tells the model why. */
  deny?: string;
  /** Lets the tool run without the agent's own question. */
  allow?: boolean;
}

export type HookHandler = (
  call: HookCall,
  closed: AbortSignal,
) => HookAnswer | undefined | Promise<HookAnswer | undefined>;

/** The methods that add to the launch are for `prepare`. */
export class Agent {
  readonly name: string;
  readonly profile: Profile | undefined;
  readonly isShell: boolean;
  /** What the user typed after the agent's name. */
  readonly userArguments: string[];
  /** The user's settings files and launch settings, the weakest first. */
  readonly userSettings: Document[] = [];
  /** Those of them that don't come with the workspace. */
  readonly ownSettings: Document[] = [];
  /** False for a subcommand such as `claude mcp list`, whose launch takes no additions. */
  readonly converses: boolean = false;
  readonly hookHandlers: Record<HookEvent, HookHandler[]> = { turn: [], tool: [] };

  private readonly setup: RunSetup;
  private readonly recipe: Recipe | undefined;
  private readonly turnContext: (() => string | undefined)[] = [];
  private readonly saved = new Map<string, string>();
  private opening: { prompt?: string; resume?: boolean } = {};

  constructor(setup: RunSetup, { names, start, isShell, profile }: Picked) {
    const { argv } = setup.launch;
    this.setup = setup;
    this.name = profile?.name ?? names[0] ?? '';
    this.profile = profile;
    this.isShell = isShell;
    this.userArguments = argv.slice(start);
    if (!profile) return;

    this.converses = startsConversation(profile, parseArguments(this.userArguments, profile));
    const { layers, ...recipe } = firstRecipe(setup, profile, start);
    this.userSettings = layers.map(({ document }) => document);
    this.ownSettings = layers.filter(({ isProjects }) => !isProjects).map(({ document }) => document);
    this.recipe = {
      ...recipe,
      save: (name, content) => this.save(name, content),
      fileText: (context) => `${context}\n\n${profile.context?.live ? this.turnText() : ''}\n`,
    };
  }

  /** Whether the agent calls the hooks in this run. */
  get hasHooks(): boolean {
    return this.recipe?.hookedTools !== undefined;
  }

  /** Whether a tool stops when its hook is killed. With `mustKnow`, a version that is hidden is asked for, or counts as old. */
  async hooksCanGuard(mustKnow: boolean): Promise<boolean> {
    const { recipe } = this;
    const since = recipe?.profile.hooks?.blocks_since;
    if (this.hasHooks && mustKnow && since && recipe.blocksOnFailure === undefined) {
      const version = recipe.profile.wraps ? undefined : await askVersion(recipe.head, this.name, this.setup);
      recipe.blocksOnFailure = version !== undefined && isAtLeast(version, since);
    }
    return this.hasHooks && recipe?.blocksOnFailure !== false;
  }

  /** Absolute globs of the plan files that the agent keeps among its state. */
  get planFolders(): string[] {
    const { places } = this.setup.policyInput;
    return withRealPlaces(expandAll(this.profile?.plans, places), places);
  }

  get ownReads(): 'never' | 'settled' {
    return this.profile?.own_reads ?? 'settled';
  }

  /** Whether a message may be typed to it. */
  get takesMessages(): boolean {
    return this.profile?.takes_messages ?? false;
  }

  /** Whether it has neither hooks nor a context file to tell it of a change of mode. */
  get hearsOnlyMessages(): boolean {
    return this.profile !== undefined && !this.hasHooks && !this.profile.context?.live;
  }

  /** What an agent that takes its settings from the editor is to find in each request that opens a session. */
  sessionSettings(): Document {
    return (this.recipe && composeLaunch(this.recipe, { modes: [] }))?.session ?? {};
  }

  addContext(text: string): void {
    this.recipe?.context.push(text);
    this.apply();
  }

  addSettings(document: Document, carrier = 'settings'): void {
    if (this.recipe) this.recipe.settings[carrier] = mergeDocuments(this.recipe.settings[carrier] ?? {}, document);
    this.apply();
  }

  addArguments(...words: string[]): void {
    this.recipe?.arguments.push(...words);
    this.apply();
  }

  allowLocalUrl(url: string): void {
    const port = localPortOf(url);
    if (port !== undefined) this.setup.policyInput.agent.localPorts.push(port);
  }

  /** Has the `tool` hook see the tools whose whole name matches. */
  watchTools(pattern: string): void {
    this.recipe?.hookedTools?.push(pattern);
    this.apply();
  }

  onHook(event: HookEvent, handler: HookHandler): void {
    this.hookHandlers[event].push(handler);
  }

  /** The model is told what this returns at each turn, where the agent allows it. */
  addTurnContext(source: () => string | undefined): void {
    this.turnContext.push(source);
  }

  turnText(): string {
    return [modeNote(this.setup.policyInput), ...this.turnContext.map((source) => source())].filter(Boolean).join('\n');
  }

  /** Brings the context file up to date, for an agent that reads it at each request. */
  refreshContext(): void {
    if (this.recipe?.profile.context?.live && this.converses) saveContext(this.recipe);
  }

  /** For a Node agent that can be handed its context in no other way. */
  preloadContext(): void {
    const preload = this.profile?.context?.preload;
    if (!preload || !this.recipe || !this.converses) return;
    const option = `--require=${JSON.stringify(this.pathOf('preload.cjs'))}`;
    const options = {
      file: saveContext(this.recipe).file,
      lists: preload.lists,
      option,
      finalVariable: preload.final_variable,
    };
    const library = JSON.stringify(join(packageFolder, 'dist/context-preload.cjs'));
    this.save('preload.cjs', `require(${library}).install(${JSON.stringify(options)});\n`);
    const { env } = this.setup.launch;
    env.NODE_OPTIONS = `${env.NODE_OPTIONS ?? ''} ${option}`.trim();
  }

  argumentsDiffer(mode: string, other: string): boolean {
    const [first, second] = [mode, other].map((name) => modeArguments(this.profile, this.lineage(name)).join('\0'));
    return first !== second;
  }

  /** For `run.restart`. Undefined when the profile does not say how to give a prompt or to resume. */
  launchFor({ mode, ...opening }: { mode: string; prompt?: string; resume?: boolean }): Launch | undefined {
    if (this.setup.ui.underEditor && (opening.prompt !== undefined || opening.resume)) return undefined;
    const composed = this.recipe && composeLaunch(this.recipe, { modes: this.lineage(mode), ...opening });
    const { launch } = this.setup;
    return composed && { argv: composed.argv, env: { ...launch.env, ...composed.env }, cwd: launch.cwd };
  }

  /** Starts the agent again. False when the profile does not say how to give a prompt or to resume. */
  async restart(run: Run, opening: { mode: string; prompt?: string; resume?: boolean }): Promise<boolean> {
    const { profile, userArguments } = this;
    const isOnScreen = profile && run.ui.hasScreen && !conversationFree(userArguments, profile).isHeadless;
    const ready = opening.resume && isOnScreen ? profile.resumed_screen : undefined;
    const launch = this.launchFor(ready ? { ...opening, prompt: undefined } : opening);
    if (!launch) return false;
    await run.restart(launch);
    if (ready && opening.prompt !== undefined) void typeWhenReady(run.ui, new RegExp(ready), opening.prompt);
    return true;
  }

  /** The same for the first launch, in the mode that the run has by then. */
  startWith(opening: { prompt?: string; resume?: boolean }): boolean {
    if (!this.launchFor({ mode: this.setup.policyInput.mode, ...opening })) return false;
    this.opening = opening;
    this.apply();
    return true;
  }

  private lineage(mode: string): string[] {
    return lineageOf(this.setup.policyInput.rules, mode);
  }

  private apply(): void {
    const next = this.launchFor({ mode: this.setup.policyInput.mode, ...this.opening });
    if (!next) return;
    this.setup.launch.argv = next.argv;
    Object.assign(this.setup.launch.env, next.env);
  }

  private pathOf(name: string): string {
    return join(this.setup.folder, 'agent', name);
  }

  /** Keeps a file for the launch, and gives its path. */
  save(name: string, content: string): string {
    const path = this.pathOf(name);
    if (!this.saved.has(name)) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content, { mode: 0o600 });
    } else if (this.saved.get(name) !== content) saveFile(path, content);
    this.saved.set(name, content);
    return path;
  }
}

const agentState = (): { agent?: Agent } => ({});

export function createAgent(setup: RunSetup, picked: Picked): Agent {
  const agent = new Agent(setup, picked);
  setup.stateOf(agentState).agent = agent;
  return agent;
}

/** From the agents feature's `prepare` on. */
export function agentOf(run: RunSetup): Agent {
  const { agent } = run.stateOf(agentState);
  if (!agent) throw new Error('the agent is not known before its feature is prepared');
  return agent;
}
