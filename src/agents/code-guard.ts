// Hooks, MCP servers and plugins run unguarded at the agent's next start, so a change to them needs the user's yes.
import { rmSync } from 'node:fs';
import { RENAME_EXCHANGE } from '../broker/ledger.ts';
import type { Caller, Change, Objection, PluginHost, Substitute, Veto } from '../broker/plugin.ts';
import { isFolder, O, typeOf } from '../linux/files.ts';
import { fsPath } from '../linux/names.ts';
import { isBelow, isWithin } from '../policy/paths.ts';
import { fixedPartOf } from '../policy/rule-paths.ts';
import type { Role, WriteOperation } from '../policy/types.ts';
import { type CodeMap, type CodePlace, mapCode } from './code-map.ts';
import type { AgentsConfig, CodeQuestion } from './config.ts';
import { readRegularFile } from './documents.ts';
import { HeldWrites } from './held-writes.ts';
import type { SettingsFile } from './settings-file.ts';

const REFUSED: Veto = {
  decision: 'deny',
  source: 'plugin',
  rule: 'agent-code',
  reason: 'it would change what the agent runs at its next start, and the user did not say yes',
  final: true,
};

/** These put no content anywhere, and take none away. */
const HARMLESS = new Set<WriteOperation>(['mkdir', 'rmdir', 'times', 'chown', 'xattr', 'chmod']);
const REMOVING = new Set<WriteOperation>(['unlink', 'rename-from']);
/** An answer also covers the retries and the rename that follow. */
const ANSWER_MS = 10_000;

export class CodeGuard {
  readonly held: HeldWrites;
  private readonly host: PluginHost;
  private readonly config: AgentsConfig;
  private readonly files = new Map<string, SettingsFile>();
  private map: CodeMap | undefined;
  private answers: { key: string; path: string; isAllowed: boolean; until: number }[] = [];
  private readonly asking = new Map<string, Objection>();
  private readonly allowedFolders = new Set<string>();
  /** Whether this run made a per-session file, for each that it has touched. */
  private readonly isOwn = new Map<string, boolean>();
  /** What `beforeChange` checked, for `takeOver` of the same call. */
  private checked: { changes: Change[]; file: SettingsFile; content?: Buffer } | undefined;

  constructor(host: PluginHost, config: AgentsConfig) {
    this.host = host;
    this.config = config;
    this.held = new HeldWrites(host, config.keptFolder);
  }

  get code(): CodeMap {
    this.map ??= mapCode(this.config.code, this.host.policyInput.places, this.files);
    return this.map;
  }

  /** The agent, its links or the scripts that it names have changed. */
  remap(): void {
    this.map = undefined;
  }

  beforeChange({ role }: Caller, changes: Change[]): Objection | undefined {
    this.held.settle();
    this.checked = undefined;
    for (const change of changes) {
      const objection = HARMLESS.has(change.operation) ? undefined : this.review(change, changes, role);
      if (objection) return objection;
    }
    return undefined;
  }

  takeOver(caller: Caller, changes: Change[]): Substitute | undefined {
    if (this.checked?.changes !== changes) return undefined;
    const [{ file, content }, first] = [this.checked, changes[0] as Change];
    if (!content) return this.held.hold(caller, file, first);
    // The agent may still hold the temp file open, so what takes the name is our copy.
    file.replace(content, first.status?.mode ?? 0o600);
    rmSync(fsPath(first.path), { force: true });
    return { value: 0 };
  }

  private review(change: Change, changes: Change[], role: Role): Objection | undefined {
    const { path, operation, other, flags = 0 } = change;
    const source = changes[0] as Change;
    const isRename = changes.length === 2;
    const isSwap = isRename && (flags & RENAME_EXCHANGE) !== 0;
    const isRemoval = REMOVING.has(operation) && !isSwap;
    const { places } = this.code;

    if (operation === 'link' && other !== undefined && places.find(other).some(holdsCode)) {
      return this.consent({ path: other, lines: [`give it a second name, ${path}`] });
    }
    const here = places.find(path);
    const settings = here.find((place) => place.kind === 'settings');
    const movesTree = operation === 'symlink' || isSwap || (isRename && typeOf(source.status) !== O.S_IFREG);
    if (settings && !movesTree) return this.reviewSettings(settings.file, change, changes);
    if (here.some(({ kind }) => kind === 'bookkeeping') && !movesTree) return undefined;

    const { workspace } = this.host.policyInput.places;
    // A workspace that lies in such a folder is the user's choice, and its mode decides.
    const isAround = (glob: string) => isWithin(path, workspace) && isBelow(workspace, fixedPartOf(glob));
    const place = here.filter((one) => 'glob' in one).find(({ glob }) => !isAround(glob));
    if (place?.kind === 'by-helpers' && (role === 'helper' || isRemoval)) return undefined;
    if (place?.kind === 'frozen') return { ...REFUSED, quiet: true };
    if (place?.kind === 'per-session' && this.isOwnSessionFile(change, isRemoval)) return undefined;
    if (isRemoval && isWithin(path, workspace) && !here.some(({ kind }) => kind === 'root')) {
      for (const below of places.findBelow(path)) if (below.kind === 'settings') below.file.current();
      return undefined;
    }
    if (place) {
      if (this.allowedFolders.has(place.glob)) return undefined;
      const folder = place.kind === 'code' && place.glob.endsWith('/**') ? place.glob : undefined;
      return this.consent({ path, lines: [isRemoval ? 'remove it' : 'write it'], folder });
    }
    const isAbove =
      (movesTree || operation === 'link') &&
      (here.some((one) => !('glob' in one)) || !places.findThrough(path)[Symbol.iterator]().next().done);
    if (!isAbove || (isRemoval && !isFolder(change.status))) return undefined;
    const objection = this.consent({
      path,
      lines: [isRemoval ? 'move it away' : 'replace it, with all that it holds'],
    });
    if (!objection) this.remap();
    return objection;
  }

  private isOwnSessionFile({ path, status }: Change, isRemoval: boolean): boolean {
    if (!this.isOwn.has(path)) this.isOwn.set(path, status === undefined);
    // Agents clear away the files of old sessions.
    return isRemoval || this.isOwn.get(path) === true;
  }

  private reviewSettings(file: SettingsFile, change: Change, changes: Change[]): Objection | undefined {
    const { path, operation, other = '' } = change;
    if (operation === 'open') {
      this.checked = { changes, file };
      return undefined;
    }
    if (operation === 'rename-to') {
      const content = readRegularFile(fsPath(other));
      if (!content) return { ...REFUSED, reason: 'its new content could not be read for a check' };
      const lines = file.changesBy(content);
      this.checked = { changes, file, content };
      return lines.length > 0 ? this.consent({ path, lines }) : undefined;
    }
    if (operation !== 'truncate' && !REMOVING.has(operation))
      return this.consent({ path, lines: ['replace it unchecked'] });
    // A shorter file can mean more: it may have lost an `enabled = false`.
    const lines = operation === 'truncate' && file.current().size > 0 ? ['cut it short'] : file.changesBy(undefined);
    const isBackup = operation === 'rename-from' && other.startsWith(`${path}.`);
    if (lines.length === 0 || isBackup) return undefined;
    const objection = this.consent({ path, lines });
    if (!objection) file.forget();
    return objection;
  }

  /** The answer is bound to the lines that the user saw: other content is another question. */
  private consent(question: CodeQuestion): Objection | undefined {
    const { path, lines, folder } = question;
    const key = lines.join('\n');
    this.answers = this.answers.filter(({ until }) => until > Date.now());
    // A temp file's name starts with that of the file that it will replace.
    const covers = (asked: string) => asked === path || (folder !== undefined && asked.startsWith(`${path}.`));
    const known = this.answers.find((answer) => covers(answer.path) && (answer.key === key || folder !== undefined));
    if (known) return known.isAllowed ? undefined : REFUSED;
    const subject = `${path}\n${key}`;
    const wait =
      this.asking.get(subject) ??
      this.host.ask('agents.consent', question, (answer) => {
        this.asking.delete(subject);
        this.answers.push({ key, path, isAllowed: Boolean(answer), until: Date.now() + ANSWER_MS });
        if (answer === 'folder' && folder) this.allowedFolders.add(folder);
      });
    this.asking.set(subject, wait);
    return wait;
  }
}

function holdsCode({ kind }: CodePlace): boolean {
  return kind !== 'bookkeeping' && kind !== 'root';
}
