import { Failure } from '../../runtime/failure.ts';
import { shorten } from '../../text/plain.ts';
import { findCommands } from './commands.ts';
import { findFiles, type NamedFiles } from './files.ts';
import { outline, undecorated } from './outline.ts';
import type { Exists } from './paths.ts';
import { findSections, planTitlePart } from './sections.ts';
import { findSteps, type Step } from './steps.ts';

/** What a plan's text says. Its paths are as written. */
export interface Reading extends NamedFiles {
  title: string;
  steps: Step[];
  commands: string[];
}

const MAX_LINE_LENGTH = 10_000;
const MAX_LINES = 5000;
const MAX_INDENT = 100;

function checkShape(text: string): void {
  const lines = text.split('\n');
  if (lines.length > MAX_LINES) throw new Failure(`the plan has over ${MAX_LINES} lines. Shorten it.`);
  for (const [index, line] of lines.entries()) {
    if (line.length > MAX_LINE_LENGTH) {
      throw new Failure(`line ${index + 1} of the plan has over ${MAX_LINE_LENGTH} characters. Break it up.`);
    }
    if ((/^(?:[\s>]|[-+*] |\d+[.)] )*/.exec(line)?.[0].length ?? 0) > MAX_INDENT) {
      throw new Failure(`line ${index + 1} of the plan is indented by over ${MAX_INDENT} columns. Flatten it.`);
    }
  }
}

/** One form for all the ways that editors save the same text. */
export function tidyText(text: string): string {
  const tidy = text
    .replace(/^\ufeff/, '')
    .replace(/\r\n?/g, '\n')
    .replace(/[\u00a0\u3000]/g, ' ')
    .normalize('NFC');
  return `${tidy
    .split('\n')
    .map((line) => line.trimEnd())
    .join('\n')
    .trimEnd()}\n`;
}

/** A model sometimes hands over its whole plan inside a code fence. */
function unfenced(text: string): string {
  return /^\s*(`{3,})(?:markdown|md)\n(.*\n)\1\n$/s.exec(text)?.[2] ?? text;
}

export function readPlan(source: string, exists: Exists): Reading {
  const text = unfenced(tidyText(source));
  checkShape(text);
  const sections = findSections(outline(text));
  const title = undecorated(planTitlePart(sections)?.text ?? '').replace(/^(?:implementation )?plan\s*[:–—-]\s*/i, '');
  return {
    title: shorten(title, 100),
    steps: findSteps(sections),
    commands: findCommands(sections),
    ...findFiles(sections, exists),
  };
}
