// The shape of a rules file. The JSON Schema for editors is made from it.
import * as z from 'zod/mini';
import { OPERATIONS, ROLES } from '../policy/types.ts';

const about = <Schema extends z.ZodMiniType>(schema: Schema, description: string) =>
  z.optional(schema.check(z.describe(description)));

const text = () => z.string().check(z.minLength(1), z.maxLength(4096));
const texts = () =>
  z.union([text(), z.array(text()).check(z.minLength(1))], {
    error: ({ path }) => `"${String(path?.at(-1))}" must be text in quotes, or a list of such texts.`,
  });

const anyRule = {
  command: about(texts(), 'The leading words of a command, or a list of commands. A word may be a glob.'),
  except: about(texts(), 'Arguments with which the command rule does not match, such as "--force".'),
  max_operands: about(z.int().check(z.gte(0)), 'How many words that are not options may follow the command.'),
  exact: about(z.boolean(), 'No argument may follow the command.'),
  write: about(texts(), 'Path globs: relative to the workspace, or starting with /, ~/ or $VARIABLE.'),
  read: about(texts(), 'Path globs of files to hide or to show. With a command, for that command.'),
  operations: about(z.array(z.enum(OPERATIONS)), 'The kinds of write that the rule covers. Default: all.'),
  socket: about(texts(), 'Globs of Unix sockets outside the run. An abstract name starts with @.'),
  address: about(texts(), 'Globs of IP-ADDRESS:PORT.'),
  host: about(
    texts(),
    'Where a process with the network may go: NAME, *.DOMAIN, an address or *, with or without :PORT.',
  ),
  mcp: about(texts(), 'Globs of SERVER/TOOL.'),
  modes: about(texts(), 'The modes in which the rule counts, with those that extend them. Default: all.'),
  roles: about(z.array(z.enum(ROLES)), 'The kinds of process that the rule covers. Default: all.'),
  workspace: about(text(), 'The one workspace in which the rule counts. Default: all.'),
  reason: about(z.string().check(z.maxLength(4096)), 'Shown with the verdict, to the user and the model.'),
  matches: about(texts(), 'Examples that the rule must match. `planguard rules test` checks them.'),
  misses: about(texts(), 'Examples that the rule must not match.'),
};

const allowRule = z.strictObject({
  ...anyRule,
  hook: about(
    text(),
    "The whole line of a hook in the agent's settings, which alone gets the write, socket or network.",
  ),
  network: about(z.boolean(), 'Gives the command the network in the read-only modes.'),
  helpers: about(texts(), 'Programs that the command starts and that share what it is granted.'),
  variables: about(
    texts(),
    'Variables that the command may set. In a read-only mode, it starts with the others as you had them.',
  ),
  grammar: about(text(), 'The shipped grammar that tells the reading forms of the command.'),
});
const strictRule = z.strictObject({
  ...anyRule,
  with: about(texts(), 'Words of which one must be among the arguments, in any place.'),
  only_default_branch: about(z.boolean(), "A git push matches only if it may change the remote's default branch."),
  final: about(z.boolean(), 'No exception lifts the rule.'),
});
const promptRule = z.extend(strictRule, {
  only_tightens: about(z.boolean(), 'What the mode refuses stays refused, with no question.'),
});
const plainRule = z.strictObject(anyRule);

const program = z.strictObject({
  flags: about(texts(), 'Global options that take no value.'),
  options: about(texts(), 'Global options whose value is the next word.'),
  aliases: about(texts(), 'Other names of the program.'),
  synonyms: about(
    texts(),
    'The names of one option, as in "-f --force", or with a subcommand "commit -n --no-verify".',
  ),
  dashed: about(z.boolean(), 'NAME-word is the same as NAME word.'),
  multicall: about(texts(), 'Globs of the real paths of a binary that acts as whatever argv[0] names.'),
  loads: about(z.boolean(), 'Its first operand names the program that it becomes.'),
});

export const rulesFileSchema = z.strictObject({
  version: about(z.literal(1), 'The version of the format.'),
  allow: about(z.array(allowRule), 'Allowed, unless a prompt or deny rule matches too.'),
  prompt: about(z.array(promptRule), 'Waits for your yes, unless a deny rule matches too.'),
  deny: about(z.array(strictRule), 'Refused.'),
  exception: about(z.array(plainRule), 'Allowed although one of your prompt or deny rules matches.'),
  quiet: about(z.array(plainRule), 'What the mode refuses here is logged, but not announced.'),
  modes: about(z.record(text(), z.strictObject({ extends: text() })), 'Custom modes.'),
  programs: about(z.record(text(), program), 'How to read the command lines of programs.'),
  temp_names: about(
    z.strictObject({ sure: z.optional(texts()), likely: z.optional(texts()) }),
    'Names of the temp files of a write-then-rename. NAME is the file to be replaced.',
  ),
  lockfiles: about(z.record(text(), texts()), 'The lockfiles that build mode may write with each manifest.'),
  keys: about(z.strictObject({ flip: z.optional(text()), panel: z.optional(text()) }), 'Hotkeys.'),
  log: z.optional(
    z.strictObject({
      keep_days: about(z.number().check(z.gte(0)), 'Days after which a finished run is deleted.'),
      otel: about(z.boolean(), 'Also send records to the collector that OTEL_EXPORTER_OTLP_* names.'),
    }),
  ),
  plan: z.optional(z.strictObject({ tools: about(z.boolean(), 'Give the agent the planning tools.') })),
  secrets: z.optional(z.strictObject({ hide: about(z.boolean(), 'Hide the credential stores in the home folder.') })),
  btw: z.optional(z.strictObject({ model: about(text(), 'The model that answers `planguard btw`.') })),
});

export type RuleTable = z.output<typeof allowRule> & z.output<typeof promptRule>;
