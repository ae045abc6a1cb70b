// The format of a profile. Only a user's profiles are checked at a start: the shipped ones are at build time.
import * as z from 'zod/mini';

const text = z.optional(z.string());
const flag = z.optional(z.boolean());
const words = z.optional(z.array(z.string().check(z.minLength(1))));
const table = z.optional(z.record(z.string(), z.unknown()));
const texts = z.optional(z.record(z.string(), z.string()));
const section = <Shape extends z.core.$ZodLooseShape>(shape: Shape) => z.optional(z.strictObject(shape));

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

const pattern = z.string().check(z.refine(isPattern, 'this is not a regular expression.'));

export const profileSchema = z.strictObject({
  version: z.literal(1),
  extends: text,
  commands: words,
  /** For an adapter: the npm packages of the agent that it starts. */
  wraps: words,
  /** The variable that makes an adapter start another copy of its agent. */
  wrapped_variable: z.optional(z.string()),

  state: words,
  scratch: words,
  quiet: words,
  /** Requests of its own that it makes of any editor, and does without. */
  quiet_requests: words,
  sockets: words,
  ports: z.optional(z.array(z.int().check(z.gte(1), z.lte(65535)))),

  /** Ports that it needs only with one of these options or settings. A variable may give another. */
  ports_when: z.optional(z.array(z.strictObject({ port: z.int(), variable: text, flags: words, settings: table }))),
  /** Settings that hold a command which fetches its key. */
  logins: words,
  /** Settings that hold the user's hooks, each a line, a list of words, or a table with a `command`. */
  user_hooks: words,
  /** Where its program unpacks itself, and the variable that moves that. */
  unpacks: section({ done: z.string(), variable: z.string() }),

  helpers: words,
  helper_scripts: z.optional(z.array(pattern)),
  /** With this as its first argument, the agent's binary is on its way to a command of the model's. */
  command_marker: text,
  other_program: section({ variable: z.string(), name: z.string() }),

  plans: words,
  own_reads: z.optional(z.enum(['never', 'settled'])),
  takes_messages: flag,
  /** For an agent whose screen takes no prompt together with `resume`: the prompt is typed once this shows. */
  resumed_screen: z.optional(pattern),
  /** Settings that can't be on under the guard, each with the reason. */
  conflicts: texts,
  /** What has it run in a container, the strongest first. The variable may also be set in one of the `env_files`. */
  container: section({ variable: z.string(), env_files: words, flag: z.string(), setting: z.string() }),

  env: texts,
  modes: z.optional(z.record(z.string(), z.array(z.string()))),
  arguments: section({
    always: words,
    dropped: words,
    position: z.optional(z.enum(['first', 'last', 'none'])),
    /** These start no conversation, and get no arguments added. */
    subcommands: words,
    /** Options that take no value, and options that take many. Any other takes one. */
    switches: words,
    lists: words,
    aliases: texts,
    /** Options that choose or start a conversation, and are dropped at a restart. */
    conversation: words,
    keeps_operands: flag,
    /** Options that name more folders to work in, and the one that makes a git worktree. */
    folders: words,
    worktree: text,
    /** An option that picks one more settings file. */
    settings_file: section({ flag: z.string(), path: z.string() }),
    prompt: words,
    resume: words,
    /** The options or subcommands that continue a conversation of the user's choice, and the latest one. */
    continues: words,
    continues_last: words,
  }),
  headless: section({ marks: words, start: words, prompt: words, question: words }),

  /** The ways in which settings reach the agent for one launch. */
  carriers: z.optional(
    z.record(
      z.string(),
      z.union([
        z.strictObject({ form: z.enum(['file', 'extra-file', 'pairs']), flag: z.string(), prefix: text }),
        z.strictObject({ form: z.literal('variable'), variable: z.string() }),
        z.strictObject({ form: z.literal('session'), at: z.string() }),
      ]),
    ),
  ),
  context: section({
    arguments: words,
    settings: table,
    file: z.optional(z.string().check(z.regex(/^\w[\w.-]*$/))),
    live: flag,
    session: table,
    /** A comma-separated list of folders, to which the file's is added. */
    folder_variable: text,
    preload: section({ lists: z.array(z.string()), final_variable: z.string() }),
    user_flag: text,
    user_file_flag: text,
    user_setting: text,
  }),
  hooks: section({
    turn: z.string(),
    tool: z.string(),
    /** The event before the agent asks the user, where a tool's hook can't spare that question. */
    approval: text,
    /** The event after a tool has failed. Used from `blocks_since` on, as an older version may reject its name. */
    failure: text,
    /** File tools, each with the key of its input that holds the path, or a patch. */
    edits: texts,
    patches: texts,
    enter_plan: text,
    exit_plan: text,
    trust_source: text,
    blocks_since: text,
    off_flags: words,
    off_variables: words,
    off_settings: table,
  }),
  sandbox: section({
    setting: z.string(),
    off: z.union([z.string(), z.boolean()]),
    default: text,
    flag: text,
    variable: text,
    off_flags: words,
    read_only: text,
    /** Each is a path of keys and then a value, with which the default is read-only. */
    read_only_when: z.optional(z.array(z.array(z.string()))),
    network_setting: text,
    /** The format in which its settings deny paths, and the keys that name variables to withhold from commands. */
    paths: z.optional(z.enum(['claude', 'codex'])),
    withheld: words,
    /** Keys that hold a list of hosts, and keys of tables from a host to `allow` or `deny`. `{KEY}` is that setting's value. */
    allowed_hosts: words,
    denied_hosts: words,
    host_tables: words,
  }),

  /** Where the agent records that a `{folder}` is trusted, and the variables that say so for one launch. */
  trust: section({
    file: z.string(),
    at: z.array(z.string()),
    values: z.array(z.unknown()),
    inherited: flag,
    env: texts,
  }),

  code: section({
    watched: words,
    harmless: words,
    paths: words,
    bookkeeping: words,
    per_session: words,
    by_helpers: words,
    frozen: words,
  }),
  settings: z.optional(
    z.array(
      z.strictObject({
        files: z.array(z.string()),
        harmless: words,
        dialogs: words,
        code: z.optional(z.array(z.string())),
        urls: words,
      }),
    ),
  ),
  /** How the model's file tools are kept from each `{path}` of a login, which the agent itself reads. */
  login_guard: section({
    settings: table,
    argument: text,
    /** Settings that hold a table from patterns to verdicts. */
    tables: words,
    /** A call of these tools is refused if its input matches, with a login's file `{name}`. */
    hook: section({ tools: pattern, input: pattern }),
    extension_flag: text,
  }),
  /** Rules in the agent's own settings that keep the model's file tools from a `{path}` which the agent writes freely. */
  tool_rules: z.optional(
    z.array(z.strictObject({ setting: z.string(), rule: z.string(), paths: z.array(z.string()) })),
  ),
});

const names = z.array(z.string());

export const commonSchema = z.strictObject({
  version: z.literal(1),
  launchers: z.strictObject({
    packages: names,
    commands: names,
    options: names,
    agents: names,
  }),
  helpers: z.strictObject({ configurable: names }),
  state: z.strictObject({ harmless: names }),
  models: z.strictObject({ variables: names, not_variables: names }),
  desktop: z.strictObject({ openers: names, programs: names }),
});

export type Profile = z.infer<typeof profileSchema> & { name: string; commands: string[] };
export type Common = z.infer<typeof commonSchema>;

export interface Catalog {
  common: Common;
  /** What an agent gets that has no profile. */
  fallback: Profile;
  profiles: Profile[];
}
