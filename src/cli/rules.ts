// planguard check and planguard rules. Their code loads only when one is used.
import { type Command, Option } from 'commander';
import { RUN_OPTION } from './pick-run.ts';
import { collect } from './repeatable.ts';

const actions = () => import('./rules-actions.ts');

function withSources(command: Command): Command {
  return command
    .option('--rules <file>', 'also read this rules file (repeatable)', collect)
    .option('--workspace <dir>', 'the workspace (default: the git top level, else the current folder)');
}

const CHECK_EXAMPLES = `
Exits 0 if everything is allowed, and 1 otherwise.

Examples:
  planguard check -- git push
  planguard check --mode agent --write ~/.bashrc
  planguard check -c 'git log | tee notes.txt'`;

export function addRulesCommands(program: Command): void {
  withSources(program.command('check'))
    .description('tell the verdict on a command, a shell line, a path or a host, and the rule behind it')
    .usage('[options] (-- ARGV... | -c LINE | --write PATH | --read PATH | --host NAME)')
    .argument('[argv...]', 'a command and its arguments')
    .option('-c, --line <line>', 'a bash line')
    .option('--write <path>', 'a path to be written')
    .option('--read <path>', 'a file to be read')
    .option('--host <name>', 'a host, or HOST:PORT, for a command that has the network')
    .option('--mode <name>', "the mode (default: plan, or the run's)")
    .addOption(
      new Option('--run <id>', "judge as this live run does, with its plan and the user's answers").conflicts([
        'rules',
        'workspace',
      ]),
    )
    .option('--json', 'print JSON')
    .passThroughOptions()
    .addHelpText('after', CHECK_EXAMPLES)
    .action(async (argv, options) => (await import('./check.ts')).check(argv, options));

  const rules = program.command('rules').description('write, list, test and import rules');
  rules
    .command('init')
    .description('write a commented starter file')
    .option('--project', "write the workspace's .planguard/rules.toml instead of your own file")
    .action(async (options) => (await actions()).init(options));
  withSources(rules.command('list'))
    .description('show the rules in force, by mode, with their source')
    .option('--mode <name>', 'only the rules of this mode')
    .option('--json', 'print JSON')
    .action(async (options) => (await import('./rules-list.ts')).list(options));
  withSources(rules.command('test'))
    .description("check every rule's matches and misses")
    .argument('[files...]', 'more rules files')
    .action(async (files, options) => (await actions()).test(files, options));
  rules
    .command('trust')
    .description("let the workspace's .planguard/rules.toml, as it is now, loosen the rules")
    .option('-y, --yes', "don't ask, though a live run could have just changed the file")
    .option('--revoke', 'withdraw the trust')
    .option('--workspace <dir>', 'the workspace')
    .action(async (options) => (await actions()).trust(options));
  rules
    .command('import')
    .description("print planguard rules for Claude Code's, Gemini CLI's or Codex's")
    .argument('<file>', 'a settings.json, a policy .toml or a .rules file')
    .addOption(
      new Option('--from <tool>', "the format, if the file's name does not tell").choices([
        'claude',
        'gemini',
        'codex',
      ]),
    )
    .action(async (file, options) => (await actions()).importFile(file, options));
  rules
    .command('suggest')
    .description("print the narrowest rules that would allow a run's refusals")
    .argument('[words...]', 'only the rules that mention all of these')
    .option('--save', 'add them to your rules file')
    .option('--network', 'also give the refused commands the network')
    .option(...RUN_OPTION)
    .action(async (words, options) => (await import('./rules-suggest.ts')).suggest(words, options));
  rules
    .command('schema')
    .description('print the JSON Schema of a rules file')
    .action(async () => (await actions()).schema());
}
