// Reads the user's hooks from the agent's settings, once, before the start.
import { resolve } from 'node:path';
import { hostPattern } from '../policy/host-names.ts';
import type { PolicyInput } from '../policy/input.ts';
import { isNamedAsLog } from '../policy/logs.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { isWithin } from '../policy/paths.ts';
import { resolveExisting } from '../runtime/places.ts';
import { statusOf } from '../runtime/real-place.ts';
import { readFileStart } from '../runtime/regular-file.ts';
import { commandText } from '../text/plain.ts';
import type { UserHook } from '../trust/hooks.ts';
import { OwnFiles } from '../trust/own-files.ts';

export interface FoundHook {
  event: string;
  command: string | string[];
  /** It comes with the workspace. */
  isProjects: boolean;
}

const MAX_SCRIPT_BYTES = 64 * 1024;
const MAX_VARIABLES = 32;
const WRITTEN = /(?:>|\b(?:tee|touch|mkdir)(?: +-\w+)* ) *(\/[^\s;|&<>()`$*?]+)(?=[\s;|&<>)]|$)/g;
const ASSIGNED = /^[ \t]*(?:export |local |readonly )?(\w+)=(\/[^\s;|&<>()`$]*)$/gm;
const HOST = /\bhttps?:\/\/([\w.-]+(?::\d+)?)(?=[/\s"'?]|$)/g;
const READS_MORE_CODE = /(?:^|[;&|({]|\b(?:then|do|else) )[ \t]*(?:source|eval|\.) /m;

/** Shell text without its quotes, and with the home folder and plainly set variables filled in. */
function spelledOut(text: string, home: string): string {
  let plain = text.replace(/["']/g, '').replace(/(?<=^|[\s=>])~(?=\/)|\$HOME\b|\$\{HOME\}/g, () => home);
  const filled = new Set<string>();
  while (filled.size < MAX_VARIABLES) {
    const [, name, value] = [...plain.matchAll(ASSIGNED)].find(([, one = '']) => !filled.has(one)) ?? [];
    if (name === undefined) break;
    filled.add(name);
    plain = plain.replace(new RegExp(`\\$${name}\\b|\\$\\{${name}\\}`, 'g'), () => value ?? '');
  }
  return plain;
}

const namedIn = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, name = '']) => name);

function readScript(path: string): string {
  try {
    const start = readFileStart(path, MAX_SCRIPT_BYTES).toString();
    return start.includes('\0') ? '' : start;
  } catch {
    return '';
  }
}

export function describeHooks(found: FoundHook[], input: PolicyInput, folder: string): UserHook[] {
  const { places, agent } = input;
  const own = new OwnFiles(places, input);
  // A script in the agent's state that its settings name is watched, so it changes only with the user's yes.
  const isState = pathMatcher(agent.state);
  return found.map(({ event, command, isProjects }) => {
    const line = spelledOut([command].flat().join(' '), places.home);
    const written = namedIn(line, WRITTEN);
    const words = line.split(/[\s;|&<>()`=]+/).filter((word) => /[./]/.test(word) && !word.includes('://'));
    const files = words
      .filter((word) => word.length < 4096 && !word.includes('\0') && !written.includes(word))
      .map((word) => resolve(folder, word.replace(/^\$\{?\w+\}?\//, '')))
      .filter((path) => !isNamedAsLog(path) && statusOf(resolveExisting(path))?.isFile());
    const isUsers = (path: string): boolean =>
      own.file(path) !== undefined ||
      (isState(resolveExisting(path)) && !isWithin(resolveExisting(path), places.workspace));
    const isOwn = !isProjects && files.every(isUsers);
    const scripts = isOwn ? files.map(resolveExisting) : [];
    const text = [line, ...scripts.map((script) => spelledOut(readScript(script), places.home))].join('\n');
    return {
      event,
      line: typeof command === 'string' ? command : commandText(command),
      ...(typeof command !== 'string' && { argv: command }),
      isOwn,
      isPlain: isOwn && !READS_MORE_CODE.test(text),
      files: files.map((path) => ({ path, real: resolveExisting(path) })),
      scripts,
      writes: namedIn(text, WRITTEN).map((path) => resolve(path)),
      hosts: namedIn(text, HOST).flatMap((host) => hostPattern(host) ?? []),
    };
  });
}
