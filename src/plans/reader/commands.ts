// The commands that a plan gives for checking the work.
import { undecorated } from './outline.ts';
import { contentOf, type Section, sectionsOn } from './sections.ts';
import { MANUAL, mentions } from './vocabulary.ts';

/** Tells a command from other code in a sentence. A code block, or a span that stands alone, can run any program. */
const PROGRAMS = new Set(
  `npm npx pnpm yarn bun deno node tsc vitest jest eslint biome python python3 pytest uv uvx poetry tox nox ruff mypy
  cargo go make just cmake ctest mvn gradle dotnet bundle rake rspec ruby php composer phpunit mix swift zig flutter dart
  bazel bash sh cd git grep rg test diff cmp curl docker terraform shellcheck sqlite3 psql cat ls [ [[ true false exit`.split(
    /\s+/,
  ),
);
const SHELLS = /^(?:|sh|bash|zsh|shell|console|shell-session|terminal)$/;
/** Lines that depend on one another must run in one shell. */
const ONE_SCRIPT =
  /^\s*(?:cd|export|source|\.|set|pushd|for|while|if|case|function|trap)\s|^\s*\w+=(?:\S*|["'$].*)$|<<|[{(|&]\s*$/m;
const RUN_VERB = /(?:\b(?:run|execute|ejecut\w+|lancer|exécuter)|запустить|^)[\s:]*$/i;

export function startsWithProgram(text: string): boolean {
  const [first = ''] = text.replace(/^(?:[A-Z_]+=\S*\s+|! )+/, '').split(/\s/);
  return PROGRAMS.has(first) || /^\.\/|^(?:\S+\/)?bin\/[\w-]+$/.test(first);
}

function blockCommands(text: string): string[] {
  const lines = text.replace(/[ \t]*\\\n\s*/g, ' ').split('\n');
  const prompted = lines.filter((line) => /^\s*\$ /.test(line)).map((line) => line.replace(/^\s*\$ /, ''));
  const script = prompted.length > 0 ? prompted.join('\n') : text.trim();
  const commands = (prompted.length > 0 ? prompted : lines)
    .map((line) => line.trim())
    .filter((line) => /^[^#]/.test(line));
  const hasOpenQuote = commands.some((line) => /["']/.test(line.replace(/\\.|"(?:\\.|[^"\\])*"|'[^']*'|\s#.*/g, '')));
  return hasOpenQuote || (commands.length > 1 && ONE_SCRIPT.test(commands.join('\n'))) ? [script] : commands;
}

function lineCommands(line: string, isListed: boolean): string[] {
  const text = undecorated(line);
  const spans = [...text.matchAll(/(`{1,3})(.+?)\1(?!`)/g)];
  if (spans.length === 0) {
    const command = text.replace(/^(?:\$|run:?)\s+/i, '');
    const isSentence = /\w[.。]$|\b(?:should|must|sure|passes|that|the)\b/.test(command) && !/["']|\s-/.test(command);
    return (isListed || text.startsWith('$ ')) && startsWithProgram(command) && !isSentence ? [command] : [];
  }
  const commands: string[] = [];
  let end = 0;
  for (const span of spans) {
    const code = (span[2] ?? '').trim().replace(/^\$ /, '');
    const gap = text.slice(end, span.index);
    end = span.index + span[0].length;
    if (mentions(gap, MANUAL) || /\b(?:not|never|don['’]t|skip|instead of)\b[\w\s]{0,8}$/i.test(gap)) break;
    const isFirst = span === spans[0];
    // After the first, a span is what to expect, unless it goes on with a list.
    if (!isFirst && commands.length > 0 && !/(?:^|[,;、]|\band|\bthen|\brun|및|と)\s*$/i.test(gap)) continue;
    const hasShape = /^[a-z][\w./-]*\s+[^\s=({]|^[\w./-]+\.sh$/.test(code);
    const isKnown = startsWithProgram(code) && (isFirst || !/^(?:true|false|test|exit \d+)$/.test(code));
    const isLoneWord = span[0] === text && /^[a-z][a-z-]*$/.test(code);
    if (isKnown || isLoneWord || (isFirst && hasShape && RUN_VERB.test(gap))) commands.push(code);
  }
  return commands;
}

function commandsOf(parts: Section[], within?: Section): string[] {
  return parts.flatMap((part, index) => {
    if (part.kind === 'table') {
      const cellCommands = (row: string[]): string[][] =>
        row.map((cell) => lineCommands(cell.replaceAll('\\|', '|'), false));
      return (part.rows ?? []).slice(1).flatMap((row) => cellCommands(row).find((found) => found.length > 0) ?? []);
    }
    if (part.kind === 'code') {
      const leadIn = (parts[index - 1] ?? within)?.text ?? '';
      const isOutput =
        part.language === '' &&
        /expect|output|prints|결과|출력|結果|出力/i.test(leadIn) &&
        !startsWithProgram(part.text);
      return SHELLS.test(part.language ?? '') && !isOutput ? blockCommands(part.text) : [];
    }
    if (mentions(undecorated(part.text).split(/[`:]/)[0] ?? '', MANUAL)) return [];
    return [...lineCommands(part.text, part.kind !== 'heading'), ...commandsOf(contentOf(part), part)];
  });
}

export function findCommands(sections: Section[]): string[] {
  return [...new Set(sectionsOn('verification', sections).flatMap((section) => commandsOf(contentOf(section))))];
}
