// The programs that own a credential store, from rules/secrets.json. One gets its store once it is confirmed as for a
// grant, and only to use it: a file that its arguments or variables lead to is one that it might print or send.
import { posix } from 'node:path';
import table from '../../rules/secrets.json';
import { setTag, tagOf } from '../linux/processes.ts';
import { expandBraces } from '../policy/globs.ts';
import { NotReading } from '../policy/grammars/fault.ts';
import { isWithin, nameOf } from '../policy/paths.ts';
import { expandPath, fixedPartOf } from '../policy/rule-paths.ts';
import { resolveExisting } from '../runtime/places.ts';
import { statusOf } from '../runtime/real-place.ts';
import type { Claim } from './confirm.ts';
import { settleVariables, withChanges } from './grants/environment.ts';
import { type Caller, type Exec, type Host, splitVariable } from './host.ts';
import { settleLibraries } from './libraries.ts';
import { isAmong, programName } from './names.ts';
import { type OwnFiles, realPathUnless } from './own-files.ts';
import { type Form, fits, localPart } from './owner-forms.ts';
import type { ProcessRecord } from './processes.ts';
import { fromFolder, realFile, runsOnly } from './program.ts';
import { RUNTIMES, runtimeOf, VARIABLES_OF_ALL, workOf } from './runtimes.ts';

interface Entry extends Form {
  programs: string[];
  stores: string[];
  /** Options that name the credential to use, and those that name a file of settings. */
  identities?: string[];
  settings?: string[];
  /** Options whose value is no local path, though it looks like one. */
  texts?: string[];
  /** Variables that must be as at the start, beside those of every owner. */
  fixed?: string[];
  /** It prints a credential, so only an owner of one of these kinds may start it. */
  askedBy?: string[];
  kind?: string;
  /** The files in which it saves a login that a server has accepted. A writing mode does not ask about them. */
  saves?: string[];
  runtime?: string;
  /** Another program starts it from a folder of its own, off PATH. */
  anywhere?: boolean;
}

interface Owner {
  entry: Entry;
  line: string;
  env: string[];
  /** Every path that the command could mean. */
  named: string[];
}

const ENTRIES: Entry[] = table.owners;
const MAX_OWNERS = 4096;
const MAX_WORD = 4096;

/** Each word as a path: whole, and after an option's name, an `@` or a scheme. */
export function pathsNamedBy(words: string[], cwd: string, home = '~'): string[] {
  return words
    .flatMap((word) =>
      word.length > MAX_WORD ? [] : [word, ...word.replace(/^-\w/, '').split(/^\w+:\/\/|[=@,<\s'"]+/)],
    )
    .filter(Boolean)
    .map((word) =>
      posix.resolve(
        cwd,
        word.replace(/^~(?=\/|$)/, () => home),
      ),
    );
}

/** The value of one of these options, if the word at that place is one. */
function optionValue(args: string[], at: number, options: string[] = []): string | undefined {
  const word = args[at] as string;
  if (options.includes(args[at - 1] ?? '')) return word;
  const option = options.find((one) => new RegExp(one.length === 2 ? `^${one}.` : `^(-o)?${one}[= ]`).test(word));
  return option && word.slice(word.indexOf(option) + option.length).replace(/^[= ]/, '');
}

export class Owners {
  /** By a process's tag, which its forks inherit and an exec loses. */
  private readonly byTag = new Map<number, Owner>();
  private lastTag = 0;
  /** `PID PATH` for each store that a command could not read. To write it anew would lose what it holds. */
  private readonly unread = new Set<string>();

  constructor(
    private readonly host: Host,
    private readonly own: () => OwnFiles,
  ) {}

  private ownerOf(tid: number): Owner | undefined {
    const tag = this.lastTag > 0 ? tagOf(tid) : undefined;
    const owner = tag === undefined ? undefined : this.byTag.get(tag);
    // The last to be used is the last to be forgotten.
    if (tag !== undefined && owner && this.byTag.delete(tag)) this.byTag.set(tag, owner);
    return owner;
  }

  isOwner(tid: number): boolean {
    return this.ownerOf(tid) !== undefined;
  }

  /** The stores that a process may read at `path`, which it spells as `spelled`. */
  storesOpenTo(tid: number, path: string, spelled: string): string[] | undefined {
    const owner = this.ownerOf(tid);
    const isThroughPlantedLink = () =>
      !realPathUnless(spelled, (entry) => entry.status?.isSymbolicLink() === true && this.own().isWritable(entry));
    const leadsThere = (named: string) => isWithin(spelled, named) || isWithin(path, realFile(named) ?? named);
    if (!owner || isThroughPlantedLink()) return undefined;
    // What only saves a login prints nothing, whatever names its file.
    return owner.named.some(leadsThere) && !this.saves(tid, path) ? undefined : owner.entry.stores;
  }

  noteRead(pid: number, path: string, isRefused: boolean): void {
    this.unread.delete(`${pid} ${path}`);
    if (this.unread.size >= MAX_OWNERS) this.unread.delete(this.unread.keys().next().value as string);
    if (isRefused) this.unread.add(`${pid} ${path}`);
  }

  couldNotRead(pid: number, path: string): boolean {
    return this.unread.size > 0 && this.unread.has(`${pid} ${path}`) && Boolean(statusOf(path)?.size);
  }

  private savedBy({ saves = [] }: Entry): string[] {
    const { places } = this.host.policyInput;
    return saves.flatMap(expandBraces).flatMap((pattern) => fixedPartOf(expandPath(pattern, places) ?? '') || []);
  }

  /** Whether the process is the owner that keeps its logins in this file. */
  saves(tid: number, path: string): boolean {
    const owner = this.ownerOf(tid);
    return owner !== undefined && this.savedBy(owner.entry).some((file) => resolveExisting(file) === path);
  }

  /** With no store on this machine and no login to save, an owner's exec costs nothing more. */
  private isNeeded({ stores, kind }: Entry): boolean {
    const { places, rules } = this.host.policyInput;
    const starts = (entry: Entry) => kind !== undefined && entry.askedBy?.includes(kind);
    const started = ENTRIES.filter(starts);
    if (!this.host.policy.mode.restricted && started.some((entry) => entry.saves)) return true;
    const wanted = rules.settings.secrets.hide ? [...stores, ...started.flatMap((entry) => entry.stores)] : [];
    const globs = places.stores?.flatMap(({ name, hidden }) => (wanted.includes(name) ? hidden : [])) ?? [];
    return [...globs.map(fixedPartOf), ...started.flatMap((entry) => this.savedBy(entry))].some(statusOf);
  }

  /** The variables to change, or undefined if they could make it load code or hand its credential to another. */
  private checkVariables(
    entry: Entry,
    record: ProcessRecord,
    exec: Exec,
    env: string[],
    vouched: string[],
  ): Claim['variables'] | undefined {
    const [{ variables }, own] = [this.host.policyInput.places, this.own()];
    const { fixed, own: paths, gitSettings } = table.variables;
    for (const [name, value] of env.filter((one) => !vouched.includes(one)).map(splitVariable)) {
      if (value === variables[name]) continue;
      if (isAmong(name, fixed) || isAmong(name, entry.fixed) || (isAmong(name, paths) && !own.isPlace(value)))
        return undefined;
      // git takes a setting from one variable, or from a numbered pair.
      const paired = env.find((one) => one.startsWith(`${name.replace('_KEY_', '_VALUE_')}=`)) ?? '';
      const setting = (name.includes('_KEY_') ? `${value}=${splitVariable(paired)[1]}` : value).replaceAll("'", '');
      const isGits = entry.kind === 'transport' && /^GIT_CONFIG_(PARAMETERS|KEY_)/.test(name);
      if (isGits && new RegExp(gitSettings, 'i').test(setting)) return undefined;
    }
    const runtimes = RUNTIMES.filter((one) => one === exec.program.runtime || one.name === entry.runtime);
    const rules = [VARIABLES_OF_ALL, ...runtimes.map(({ environment }) => environment)];
    try {
      const files = { variables, isOwnPlace: (path: string) => own.isPlace(path), requireSettled: String };
      const { command, program } = exec;
      const settled = settleVariables(
        { rules, loadsByPath: program.runtime?.loadsByPath, command, entries: env, vouched, keepsUnlisted: true },
        files,
      );
      const libraries = settleLibraries(own, command, program, withChanges(env, settled));
      if (typeof libraries === 'string') throw new NotReading(libraries);
      return { ...settled, ...program.runtime?.set, ...libraries };
    } catch (error) {
      if (!(error instanceof NotReading)) throw error;
      const reason = `The command runs without its credentials: ${error.message}.`;
      record.withheld = reason;
      this.host.log({ kind: 'grant', pid: record.pid, argv: exec.command.argv, reason, detail: { event: 'withheld' } });
      return undefined;
    }
  }

  /** For an exec that goes ahead: it ends what the process owned, and may claim a store for the new program. */
  claim(
    { pid, tid }: Caller,
    exec: Exec,
    environment: () => string[],
    record: ProcessRecord,
    setForGrant: string[] = [],
  ): Claim | undefined {
    const starter = this.ownerOf(tid);
    if (this.lastTag > 0 && tagOf(tid) !== undefined && setTag(tid, undefined) < 0)
      throw new Error('could not end its ownership');
    const { command } = exec;
    const runtime = runtimeOf(command.path);
    const at = (runtime && nameOf(command.path) !== 'bun' && workOf(command.argv, runtime).scriptAt) || 0;
    const [file, args] = [
      fromFolder(command.cwd, at ? (command.argv[at] as string) : command.path),
      command.argv.slice(at + 1),
    ];
    const [name, line] = [programName(file), args.join('\0')];
    // A script hands the same arguments on to its interpreter.
    const isAsked = (one: Entry) =>
      !one.askedBy ||
      (starter?.entry === one && starter.line === line) ||
      one.askedBy.includes(starter?.entry.kind ?? '');
    const entry = ENTRIES.find((one) => isAmong(name, one.programs) && isAsked(one) && fits(one, args));
    if (!entry || !(starter || this.isNeeded(entry))) return undefined;

    const own = this.own();
    const binary = own.binaryOf(command, exec.program);
    // Isolated, Python finds a module only in its own installation.
    const isModule = command.argv.slice(1, at).join(' ') === '-Im' && runtime?.name === 'python';
    const isItself = at
      ? isModule ||
        (own.file(file) !== undefined &&
          runsOnly(command, { ...command, argv: command.argv.slice(at), path: file, realPath: file }))
      : exec.program.shebang !== undefined || programName(command.argv[0] ?? '') === name;
    const isSetUp = starter || record.wasGranted || entry.anywhere || own.isInstalled(file);
    const isSettled = args.every((_, index) => {
      const settings = optionValue(args, index, entry.settings);
      return settings === undefined || settings === 'none' || own.isPlace(settings);
    });
    if (binary === undefined || !isItself || !isSetUp || !isSettled) return undefined;
    const env = environment();
    const byWrapper = starter && record.wasGranted ? env.filter((one) => !starter.env.includes(one)) : [];
    const variables = this.checkVariables(entry, record, exec, env, [...byWrapper, ...setForGrant]);
    if (!variables) return undefined;

    const { home, variables: start } = this.host.policyInput.places;
    const changed = env
      .map(splitVariable)
      .filter(([key, value]) => value !== start[key] && !isAmong(key, table.variables.places));
    const spared = [...(entry.identities ?? []), ...(entry.texts ?? [])];
    const words = localPart(entry, args).filter((_, index) => optionValue(args, index, spared) === undefined);
    // A folder above a store counts only as an argument by itself, not as a `/` in a text or a variable.
    const isText = (word: string) => /\s/.test(word);
    const { mayHide } = this.host.policy.hiding();
    const named = [
      ...pathsNamedBy(
        words.filter((word) => !isText(word)),
        command.cwd,
        home,
      ),
      ...words.filter(isText).map((word) => fromFolder(command.cwd, word)),
      ...pathsNamedBy([...words.filter(isText), ...changed.map(([, value]) => value)], command.cwd, home).filter(
        (path) => mayHide(path) || mayHide(realFile(path) ?? path),
      ),
    ];
    return {
      expected: { binary, before: exec.program.before },
      variables,
      settle: (fault) => {
        if (fault !== undefined) return;
        if (this.byTag.size >= MAX_OWNERS) this.byTag.delete(this.byTag.keys().next().value as number);
        this.byTag.set(++this.lastTag, { entry, line, env, named });
        record.wasGranted = setTag(pid, this.lastTag) === 0;
      },
    };
  }
}
