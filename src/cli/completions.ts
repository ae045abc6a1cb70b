// Shell completions, generated from the command line's own definition.
import { Argument, type Command } from 'commander';
import { BASE_MODES } from '../policy/input.ts';

/** What may follow: a list of words, a path, or anything at all. */
type Values = readonly string[] | 'file' | 'folder' | 'any';

interface Item {
  names: string[];
  summary: string;
}

interface Level {
  /** The words that lead here, each after a slash: `/rules/init`. */
  path: string;
  commands: Item[];
  options: (Item & { values?: Values })[];
  operands: Values;
}

function valuesOf(placeholder: string, choices: readonly string[] | undefined, isMode: boolean): Values {
  if (choices) return choices;
  if (isMode) return BASE_MODES;
  return /dir|folder/i.test(placeholder) ? 'folder' : /file|path/i.test(placeholder) ? 'file' : 'any';
}

function levelsOf(command: Command, path = ''): Level[] {
  const help = command.createHelp();
  const summary = (text: string): string => text.split('\n')[0] as string;
  const children = help.visibleCommands(command);
  const [operand] = command.registeredArguments;
  const level: Level = {
    path,
    commands: children.map((child) => ({ names: [child.name()], summary: summary(help.subcommandDescription(child)) })),
    options: help.visibleOptions(command).map(({ long, short, description, flags, required, argChoices }) => ({
      names: [long, short].filter((name) => name !== undefined),
      summary: summary(description),
      values: required ? valuesOf(flags.slice(flags.indexOf('<')), argChoices, long === '--mode') : undefined,
    })),
    operands: operand ? valuesOf(operand.name(), operand.argChoices, command.name() === 'mode') : 'any',
  };
  return [level, ...children.flatMap((child) => levelsOf(child, `${path}/${child.name()}`))];
}

/** Single quotes, closed around each quote and backslash, mean the same in all three shells. */
function quote(text: string): string {
  return `'${text.replace(/['\\]/g, "'\\$&'")}'`;
}

function valueOptions(levels: Level[]): { keys: string[]; values: Values }[] {
  return levels.flatMap(({ path, options }) =>
    options.flatMap(({ names, values }) => (values ? [{ keys: names.map((name) => `${path}/${name}`), values }] : [])),
  );
}

function subcommandPaths(levels: Level[]): string[] {
  return levels.slice(1).map(({ path }) => path);
}

function bash(levels: Level[]): string {
  const words = (list: readonly string[]): string =>
    `COMPREPLY+=($(compgen -W ${quote(list.join(' '))} -- "$current"))`;
  const offer = (values: Values): string =>
    typeof values !== 'string'
      ? words(values)
      : { file: 'compopt -o default', folder: 'compopt -o dirnames', any: ':' }[values];
  const names = (items: Item[]): string => words(items.flatMap((item) => item.names));
  const withValue = valueOptions(levels);
  return `_planguard() {
  local current=\${COMP_WORDS[COMP_CWORD]} at= option= index word
  COMPREPLY=()
  [[ $current == = ]] && current=
  for ((index = 1; index < COMP_CWORD; index++)); do
    word=\${COMP_WORDS[index]}
    if [[ $option ]]; then
      [[ $word == = ]] || option=
      continue
    fi
    case $at/$word in
      */--)
        if declare -F _command_offset >/dev/null; then _command_offset $((index + 1))
        elif ((index + 1 == COMP_CWORD)); then COMPREPLY=($(compgen -c -- "$current"))
        else compopt -o default; fi
        return ;;
      ${subcommandPaths(levels).join('|')}) at=$at/$word ;;
      ${withValue.flatMap(({ keys }) => keys).join('|')}) option=$at/$word ;;
    esac
  done
  case \${option:-$at} in
${withValue.map(({ keys, values }) => `    ${keys.join('|')}) ${offer(values)} ;;`).join('\n')}
${levels.map(({ path, commands, options, operands }) => `    '${path}') if [[ $current == -* ]]; then ${names(options)}; else ${names(commands)}; ${offer(operands)}; fi ;;`).join('\n')}
  esac
}
complete -F _planguard planguard
`;
}

function zsh(levels: Level[]): string {
  const offer = (values: Values): string =>
    typeof values !== 'string'
      ? `compadd -- ${values.join(' ')}`
      : { file: '_files', folder: '_files -/', any: ':' }[values];
  const describe = (items: Item[]): string =>
    `items=(${items.flatMap(({ names, summary }) => names.map((name) => quote(`${name}:${summary}`))).join(' ')}); _describe planguard items`;
  const withValue = valueOptions(levels);
  return `#compdef planguard
_planguard() {
  local at= option= index word
  local -a items
  for ((index = 2; index < CURRENT; index++)); do
    word=$words[index]
    if [[ -n $option ]]; then option=; continue; fi
    case $at/$word in
      */--) shift index words; ((CURRENT -= index)); _normal; return ;;
      ${subcommandPaths(levels).join('|')}) at=$at/$word ;;
      ${withValue.flatMap(({ keys }) => keys).join('|')}) option=$at/$word ;;
    esac
  done
  if [[ -z $option && $PREFIX == --*=* ]]; then option=$at/\${PREFIX%%=*}; compset -P 1 '*='; fi
  case \${option:-$at} in
${withValue.map(({ keys, values }) => `    ${keys.join('|')}) ${offer(values)} ;;`).join('\n')}
${levels.map(({ path, commands, options, operands }) => `    '${path}') if [[ $PREFIX == -* ]]; then ${describe(options)}; else ${describe(commands)}; ${offer(operands)}; fi ;;`).join('\n')}
  esac
}
if [[ $funcstack[1] == _planguard ]]; then _planguard "$@"; else compdef _planguard planguard; fi
`;
}

function fish(levels: Level[]): string {
  const offer = (values: Values): string =>
    typeof values !== 'string'
      ? ` -a ${quote(values.join(' '))}`
      : { file: ' -F', folder: " -a '(__fish_complete_directories)'", any: '' }[values];
  const flag = (name: string): string => (name.startsWith('--') ? `-l ${name.slice(2)}` : `-s ${name.slice(1)}`);
  const lines = levels.flatMap(({ path, commands, options, operands }) =>
    [
      ...commands.map(({ names, summary }) => ` -a ${names[0]} -d ${quote(summary)}`),
      ...options.map(
        ({ names, summary, values }) =>
          ` ${names.map(flag).join(' ')}${values ? ` -r${values === 'file' ? '' : ' -f'}${offer(values)}` : ''} -d ${quote(summary)}`,
      ),
      offer(operands),
    ]
      .filter(Boolean)
      .map((rest) => `complete -c planguard -n "__planguard_at '${path}'"${rest}`),
  );
  return `function __planguard_at
    set -l at ''
    set -l in_option 0
    for word in (commandline -opc)[2..]
        if test $in_option = 1
            set in_option 0
        else if test "$word" = --
            return 1
        else if contains -- $at/$word ${subcommandPaths(levels).join(' ')}
            set at $at/$word
        else if contains -- $at/$word ${valueOptions(levels)
          .flatMap(({ keys }) => keys)
          .join(' ')}
            set in_option 1
        end
    end
    test "$at" = "$argv[1]"
end
function __planguard_command
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end
complete -c planguard -f
complete -c planguard -n 'contains -- -- (commandline -opc)' -a '(__planguard_command)'
${lines.join('\n')}
`;
}

const SCRIPTS = { bash, zsh, fish };

export function addCompletionsCommands(program: Command): void {
  program
    .command('completions')
    .description('print the completion script for a shell')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .addHelpText(
      'after',
      `
Examples:
  eval "$(planguard completions bash)"     in ~/.bashrc
  eval "$(planguard completions zsh)"      in ~/.zshrc, after compinit
  planguard completions fish > ~/.config/fish/completions/planguard.fish`,
    )
    .action((shell: keyof typeof SCRIPTS) => void process.stdout.write(SCRIPTS[shell](levelsOf(program))));
}
