// What runs by itself later runs unguarded, so a change to it needs the user's yes, unless it is known to be harmless.
import { rmSync } from 'node:fs';
import { readRegularFile } from '../agents/documents.ts';
import type { Caller, Change, Objection, PluginHost, Substitute, Veto } from '../broker/plugin.ts';
import { AT_FDCWD, hasNoWriter, O, statusAt } from '../linux/files.ts';
import { fsPath } from '../linux/names.ts';
import { folderOf, isBelow, isWithin, nameOf } from '../policy/paths.ts';
import { createPolicy } from '../policy/policy.ts';
import type { Policy, Watch } from '../policy/types.ts';
import { resolveExisting } from '../runtime/places.ts';
import { Arrivals } from './arrivals.ts';
import { entriesIn, type KeyRule, keyRules } from './entries.ts';
import { isOwnTree, startsHelper } from './git.ts';
import { HeldWrites } from './held-writes.ts';
import { HomeWorkspace } from './home-workspace.ts';
import { namedMatcher } from './lists.ts';
import { exists, type Place, WatchMap } from './map.ts';
import type { PlantingConfig, Question } from './protocol.ts';
import { type Step, stepsOf } from './steps.ts';
import { changesBy, entriesNow, isExecutable, replace, type WatchedFile } from './watched-file.ts';

const REFUSED: Veto = {
  decision: 'deny',
  source: 'plugin',
  rule: 'agent-code',
  reason: 'it would change what runs later without the guard, and the user did not say yes',
  final: true,
};
/** An answer also covers the retries and the rename that follow. */
const ANSWER_MS = 10_000;
const EMPTY = Buffer.alloc(0);

export class Guard {
  readonly held: HeldWrites;
  /** What the run wrote freely, though it runs by itself. */
  readonly named = new Set<string>();
  /** How the call that `review` last passed is to be performed, if not as it asks. */
  standIn: (() => Substitute) | undefined;
  private readonly host: PluginHost;
  private readonly config: PlantingConfig;
  private mapped: { map: WatchMap; isNamed: (path: string) => boolean } | undefined;
  private home: HomeWorkspace | undefined;
  private usersPolicy: Policy | undefined;
  private answers: { key: string; path: string; isAllowed: boolean; until: number }[] = [];
  private readonly asking = new Map<string, Objection>();
  private readonly arrivals = new Arrivals((content, folder) => {
    const rules = [...keyRules([this.load().map.like('git')], () => false), ...this.configRules(folder)];
    return [...entriesIn(content, folder, 'git', rules).keys()];
  });
  private readonly accepted = new Set<string>();
  private readonly allowedFolders = new Set<string>();
  /** For each file or install that may be made but not changed: whether this run made it. */
  private readonly isOwn = new Map<string, boolean>();
  /** The entries that files in the workspace had when they were removed. */
  private readonly removed = new Set<string>();
  /** Where the `.git` files lead that were read. A link there would lead on to a folder that no one examined. */
  private readonly pointedAt = new Set<string>();

  constructor(host: PluginHost, config: PlantingConfig) {
    this.host = host;
    this.config = config;
    this.held = new HeldWrites(host, config.keptFolder, (path) => this.accept(path));
  }

  load(): NonNullable<Guard['mapped']> {
    this.mapped ??= { map: new WatchMap(this.host.policyInput, this.config.isProposal), isNamed: namedMatcher() };
    return this.mapped;
  }

  /** The agent, a link or a config may have changed. */
  remap(): void {
    this.mapped = undefined;
    this.usersPolicy = undefined;
    this.home = undefined;
  }

  /** Undefined unless the workspace holds the home folder. */
  private get homeWorkspace(): HomeWorkspace | undefined {
    const input = this.host.policyInput;
    if (isWithin(input.places.home, input.places.workspace)) this.home ??= new HomeWorkspace(input);
    return this.home;
  }

  private accept(path: string): void {
    if (!this.accepted.has(path) || this.mapped?.map.find(path)[0]?.watch.format) this.remap();
    this.accepted.add(path);
  }

  takeBackPointers(): void {
    this.arrivals.takeBack(() => this.load().map, this.accepted, this.config.keptFolder, this.host);
  }

  review(caller: Caller, changes: Change[]): Objection | undefined {
    const objection = this.objectTo(caller, changes);
    if (!objection) this.homeWorkspace?.record(changes.at(-1) as Change, caller.role);
    return objection;
  }

  private objectTo(caller: Caller, changes: Change[]): Objection | undefined {
    const change = changes.at(-1) as Change;
    const { temp, workspace } = this.host.policyInput.places;
    this.standIn = undefined;
    const isTemp = ({ path }: Change) => isWithin(path, temp) && !isWithin(path, workspace);
    if (change.operation !== 'link' && changes.every(isTemp)) return undefined;
    const { map, isNamed } = this.load();
    const asked: Question[] = [];
    const original = change.other;
    const source = original ? map.find(original)[0]?.watch : undefined;
    if (
      original &&
      source?.format &&
      change.path.startsWith(`${original}.`) &&
      !map.find(change.path)[0]?.watch.format
    ) {
      // A backup is a copy: the file stays, to be compared with what replaces it.
      const isBackup = change.operation === 'link' || caller.role === 'agent';
      if (isBackup) return this.copy(original, change.path, readRegularFile(fsPath(original)), false);
    }
    if (original && change.operation === 'link') {
      const step: Step = { path: original, action: 'make', type: O.S_IFIFO, places: map.find(original) };
      if (this.examine(step, caller, change))
        asked.push({ path: original, lines: [`give it a second name, ${change.path}`] });
    }
    for (const step of stepsOf(map, changes)) {
      const [waiting] = this.held.questions;
      if (waiting && step.places[0]?.watch.format) return waiting;
      const arrives = step.action !== 'remove' && step.places.length > 0 && nameOf(step.path) === '.git';
      if (step.action === 'remove' && nameOf(step.path) === '.git') this.arrivals.leave(step.path);
      const arrival = arrives
        ? this.arrivals.judge(map, step, change)
        : step.action === 'follow' && this.arrivals.judgeIncludes(map, step, change);
      if (arrival) asked.push(arrival);
      if (step.action === 'follow') continue;
      const question = this.examine(step, caller, change);
      if (question && step.places[0]?.watch.allow === 'nothing') return { ...REFUSED, quiet: true };
      if (question) asked.push(question);
      const isWritten =
        !question && step.action !== 'remove' && step.type !== O.S_IFDIR && isBelow(step.path, workspace);
      if (isWritten && (isNamed(step.path.slice(workspace.length + 1)) || map.yieldsToProject(step.path)))
        this.named.add(step.path);
    }
    if (asked.length < 2) return asked[0] && this.consent(asked[0]);
    return this.consent({
      path: change.path,
      lines: asked.flatMap(({ path, lines }) => [`${path}:`, ...lines.map((line) => `  ${line}`)]),
    });
  }

  /** Undefined for a step that is harmless. */
  private examine(step: Step, caller: Caller, change: Change): Question | undefined {
    const { path, action, type, places } = step;
    const [place] = places;
    const say = (line: string): Question => ({ path, lines: [line] });
    const verb = action === 'remove' ? 'remove it' : type === O.S_IFLNK ? 'make it a link' : 'write it';
    if (type === O.S_IFLNK && this.load().map.leadsThrough(path, () => this.isUsersWish(path, caller)))
      return say(verb);
    if (type === O.S_IFLNK && action !== 'remove' && [...this.pointedAt].some((folder) => isWithin(folder, path)))
      return say(verb);
    if (!place || (this.load().map.isHomes(place) && this.homeWorkspace?.isFree(path, caller.role))) return undefined;
    const { allow, format, writers, yields } = place.watch;
    if (allow === 'all' || writers?.includes(caller.role) || this.allowedFolders.has(place.glob)) return undefined;
    // Git tries whether it can make links with one that leads nowhere else.
    if (allow === 'files' && (type !== O.S_IFLNK || action === 'remove' || /^\w+$/.test(change.target ?? '')))
      return undefined;
    const unit = allow === 'new' ? this.unitOf(path, place) : path;
    if (type === O.S_IFDIR || this.isOwn.get(unit)) return undefined;
    if (yields && this.isUsersWish(path, caller)) {
      if (action !== 'remove') this.named.add(unit);
      return undefined;
    }
    if (action === 'remove' && this.mayRemove(step, caller)) return undefined;
    if (action === 'chmod') {
      const wakes = format === 'text' && !this.accepted.has(path) && entriesNow(this.fileAt(step, caller)).size > 0;
      return wakes ? say('let it run') : undefined;
    }
    if (format && type === O.S_IFREG) {
      const lines = this.compare(step, caller, change);
      return lines.length > 0 ? { path, lines } : undefined;
    }
    if (unit !== path) return { path: unit, lines: ['change what it holds'] };
    return { ...say(verb), folder: !format && !allow && place.glob.endsWith('/**') ? place.glob : undefined };
  }

  private compare(step: Step, caller: Caller, change: Change): string[] {
    const { path, action, from = '', isCarried } = step;
    const file = this.fileAt(step, caller);
    if (action === 'open') {
      this.standIn = () => this.held.hold(caller, file, change);
      return [];
    }
    // A shorter file can mean more: it may have lost an `enabled = false`, or the end of a harmless value.
    if (action === 'truncate') return change.status?.size ? ['cut it short'] : [];
    if (action === 'remove') return changesBy(file, EMPTY, 0);
    const content = readRegularFile(fsPath(from));
    const mayChange = isCarried && (statusAt(AT_FDCWD, from)?.links !== 1 || !hasNoWriter(from));
    if (!content || mayChange) return ['replace it unchecked'];
    if (!isCarried) this.copy(from, path, content, change.operation !== 'link');
    return changesBy(file, content, statusAt(AT_FDCWD, from)?.mode ?? 0o700, from === path ? new Map() : undefined);
  }

  /** The writer may still hold its file open, so what takes the name is our copy. */
  private copy(from: string, to: string, content: Buffer | undefined, moves: boolean): Objection | undefined {
    if (!content) return { ...REFUSED, reason: 'its content could not be read for a check' };
    this.standIn = () => {
      replace(to, content, statusAt(AT_FDCWD, from)?.mode ?? 0o600);
      if (moves) rmSync(fsPath(from), { force: true });
      return { value: 0 };
    };
    return undefined;
  }

  private fileAt({ path, places }: Step, { role }: Caller): WatchedFile {
    const [{ watch, name }, { map }] = [places[0] as Place, this.load()];
    const { workspace, gitFolders } = this.host.policyInput.places;
    const isWorkspace = (key: string) => isWithin(key, workspace) || gitFolders.includes(`${key}/.git`);
    const rules = keyRules(
      places
        .map((one) => one.watch)
        .filter(({ format }) => format === watch.format)
        .reverse(),
      isWorkspace,
    );
    if (watch.format === 'pointer') rules.push(...this.pointerRules(folderOf(path)));
    if (watch.format === 'git') rules.push(...this.configRules(folderOf(path)));
    const file: WatchedFile = {
      path,
      read: (content) => entriesIn(content, watch.format === 'settings' ? name : path, watch.format, rules),
      isKnown: (entry, runs) =>
        [true, runs].some((how) => this.removed.has(`${path}\n${how}\n${entry}`)) ||
        (watch.format === 'text' && map.isKnownHook(path, entry, runs)) ||
        this.isBackedUp(file, watch, entry, runs),
      // Without it, the work tree is the one with the `.git`.
      mayGo: (entry) => watch.format === 'git' && entry.startsWith('core.worktree = '),
      isHook: watch.format === 'text',
      hasDialogs: role === 'agent' && this.config.canAsk,
      starts: watch.starts ?? '',
    };
    return file;
  }

  /** In a folder such as `.git.bak` that no work tree leads to: whether the same file of the `.git` beside it has this. */
  private isBackedUp(file: WatchedFile, watch: Watch, entry: string, runs: boolean): boolean {
    const [, backup = '', gitFolder = '', below] = /^((.*?\/\.git)[^/]+)(\/.*)$/s.exec(file.path) ?? [];
    const path = gitFolder + below;
    if (!below || !watch.in_git_folder || [...this.pointedAt].some((folder) => isWithin(folder, backup))) return false;
    if (resolveExisting(path) !== path || this.load().map.find(path)[0]?.watch !== watch) return false;
    return entriesNow({ ...file, path }).has(entry) && (!file.isHook || !runs || isExecutable(path));
  }

  private pointerRules(tree: string): KeyRule[] {
    const { map } = this.load();
    const isToBeMade = (target: string) => map.isProjects(target) && !exists(`${target}/HEAD`);
    const isUnexamined = (target: string) => {
      this.pointedAt.add(target);
      return map.isScratch(target) || map.newHooks(target, tree).length > 0;
    };
    return [
      // `--separate-git-dir` writes the file first. The folder is examined as it is filled.
      { parts: [() => true], value: isToBeMade, kind: 'harmless' },
      { parts: [() => true], value: isUnexamined, kind: 'guarded' },
    ];
  }

  private configRules(folder: string): KeyRule[] {
    const oneOf =
      (...names: string[]) =>
      (key: string) =>
        names.includes(key);
    // A relative `core.hooksPath` starts at the work tree, and with none, wherever git is called.
    const movesHooks = () => this.load().map.hasHooksInTree(folder);
    const isHarmlessTree = (tree: string) => isOwnTree(folder, tree) && !movesHooks();
    const dropsTree = (bare: string) =>
      bare !== 'false' && (`${folder}/`.includes('/.git/') || exists(`${folder}/index`)) && movesHooks();
    return [
      { parts: [oneOf('core'), oneOf('worktree')], value: isHarmlessTree, kind: 'harmless' },
      { parts: [oneOf('core'), oneOf('bare')], value: dropsTree, kind: 'guarded' },
      { parts: [oneOf('remote'), oneOf('pushdefault')], value: startsHelper, kind: 'guarded' },
      {
        parts: [() => true, () => true, oneOf('url', 'pushurl', 'remote', 'pushremote')],
        value: startsHelper,
        kind: 'guarded',
      },
    ];
  }

  /** Files come and go with branches, and whole clones are deleted. What the run's own repository or agent loses, asks. */
  private mayRemove(step: Step, caller: Caller): boolean {
    const { watch, root } = step.places[0] as Place;
    const { gitFolders } = this.host.policyInput.places;
    if (watch.allow === 'new' || watch.writers) return true;
    if (gitFolders.some((folder) => isBelow(step.path, folder)) || (root !== '/' && !this.load().map.isProjects(root)))
      return false;
    if (watch.format === 'settings' && nameOf(caller.program) !== 'git') return false;
    if (watch.format && step.type === O.S_IFREG)
      for (const entry of entriesNow(this.fileAt(step, caller)).keys())
        this.removed.add(`${step.path}\n${isExecutable(step.path)}\n${entry}`);
    return true;
  }

  /** The install that a path belongs to, where a glob ends in a wildcard and all below it, or else the path. */
  private unitOf(path: string, { glob, watch }: Place): string {
    const unit = glob.endsWith('*/**') ? path.split('/', glob.split('/').length - 1).join('/') : path;
    if (!this.isOwn.has(unit)) this.isOwn.set(unit, !exists(unit));
    if (watch.yields && this.isOwn.get(unit)) this.named.add(unit);
    return unit;
  }

  /** The user has just said yes to this path, or has a rule of their own for it. */
  private isUsersWish(path: string, { role }: Caller): boolean {
    const request = { kind: 'write', role, path, operation: 'open', exists: true, isFolder: false } as const;
    const input = this.host.policyInput;
    this.usersPolicy ??= createPolicy({
      ...input,
      rules: { ...input.rules, rules: input.rules.rules.filter(({ origin }) => origin !== 'shipped') },
    });
    return this.host.policy.judge(request).decision !== 'allow' || this.usersPolicy.judge(request).source === 'rule';
  }

  /** The answer is bound to the lines that the user saw: other content is another question. */
  private consent(question: Question): Objection | undefined {
    const { path, lines, folder } = question;
    const key = lines.join('\n');
    this.answers = this.answers.filter(({ until }) => until > Date.now());
    // A temp file's name starts with that of the file that it will replace.
    const known = this.answers.find(
      (one) =>
        (one.path === path && one.key === key) || (folder && (one.path === path || one.path.startsWith(`${path}.`))),
    );
    if (known?.isAllowed) this.accept(path);
    if (known) return known.isAllowed ? undefined : REFUSED;
    const subject = `${path}\n${key}`;
    const wait =
      this.asking.get(subject) ??
      this.host.ask('planting.consent', question, (answer) => {
        this.asking.delete(subject);
        this.answers.push({ key, path, isAllowed: Boolean(answer), until: Date.now() + ANSWER_MS });
        if (answer === 'folder' && folder) this.allowedFolders.add(folder);
      });
    this.asking.set(subject, wait);
    return wait;
  }
}
