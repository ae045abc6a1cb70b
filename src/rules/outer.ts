// A run can make a folder a workspace of its own, with `git init` or by removing the outer `.git`. So what the rules
// of a workspace forbid also holds in each workspace inside it.
import { posix } from 'node:path';
import { escapeGlob } from '../policy/globs.ts';
import type { Rule } from '../policy/input.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { quoteVariables } from '../policy/rule-paths.ts';
import { workspaceRulesFile } from '../runtime/folders.ts';
import { compileSource } from './compiled.ts';
import { acceptedFile, listHeld } from './held.ts';
import type { RuleFile } from './rule-file.ts';
import { tighteningPart } from './trust.ts';

/** What is left of a relative glob below the folder with these names. A match on the way covers all below it. */
function globsBelow(glob: string, names: string[]): string[] {
  const parts = posix.normalize(glob).split('/').filter(Boolean);
  const matchesName = (part: string, name: string) => pathMatcher([`/${part}`])(`/${name}`);
  let reached = new Set([0]);
  for (const name of names) {
    const next = new Set<number>();
    for (const at of reached) {
      const part = parts[at];
      if (part === undefined || part === '.') return ['./**'];
      if (part === '**') {
        next.add(at);
        reached.add(at + 1);
      } else if (matchesName(part, name)) next.add(at + 1);
    }
    reached = next;
  }
  return [...reached].map((at) => `./${parts.slice(at).join('/') || '**'}`);
}

function movedInto(workspace: string, outer: string, rule: Rule): Rule {
  const names = posix.relative(outer, workspace).split('/');
  // The relative forms also hold in a proposal's copy of the workspace.
  const moved = (glob: string): string[] =>
    /^(?:[/@]|~(?:\/|$)|\$[A-Z_{])/.test(glob)
      ? [glob]
      : [posix.join(quoteVariables(escapeGlob(outer)), glob), ...globsBelow(glob, names)];
  return {
    ...rule,
    commands: rule.commands?.flatMap(([program = '', ...words]) =>
      (program.includes('/') ? moved(program) : [program]).map((one) => [one, ...words]),
    ),
    writes: rule.writes?.flatMap(moved),
    reads: rule.reads?.flatMap(moved),
    sockets: rule.sockets?.flatMap(moved),
    workspace: undefined,
  };
}

/** The deny and prompt rules that runs in `outer` have seen, as rules of a workspace inside it. */
export async function loadOuterRules(
  workspace: string,
  outer: string,
  countsThere: (rule: Rule) => boolean,
  forRun: boolean,
): Promise<RuleFile[]> {
  const held = await Promise.all(listHeld(outer).map((file) => compileSource({ file, origin: 'workspace' }, forRun)));
  return held.map((version) => {
    const part = tighteningPart(version);
    const renamed = (id: string) => id.replace(version.file, () => workspaceRulesFile(outer));
    return {
      ...part,
      rules: part.rules
        .filter(countsThere)
        .map((rule) => ({ ...movedInto(workspace, outer, rule), id: renamed(rule.id) })),
      modes: [],
      // A deny rule finds a command by what these say of its names and options.
      programs: version.file === acceptedFile(outer) ? version.programs : [],
    };
  });
}
