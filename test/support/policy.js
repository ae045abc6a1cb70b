// A policy made from the shipped rules and some TOML, in made-up places.
import { createPolicy } from '../../src/policy/policy.ts';
import { compileRules, compileShipped } from '../../src/rules/compile.ts';
import { mergeRules } from '../../src/rules/load.ts';
import { sampleCommand } from '../../src/rules/sample.ts';
import { splitWords } from '../../src/rules/words.ts';
import { packageFolder } from '../../src/runtime/folders.ts';
import { noAgentAccess } from '../../src/runtime/places.ts';

export const shipped = compileShipped(packageFolder).always;

const PLACES = {
  workspace: '/u/work',
  home: '/u',
  temp: '/tmp/run/tmp',
  sharedTemps: ['/tmp', '/var/tmp'],
  gitFolders: ['/u/work/.git'],
  protectedPaths: ['/u/.config/planguard', '/u/work/.planguard/rules.toml'],
  readOnlyTrees: [],
  variables: {},
};

/** `rules` and `machine` are the text of a user's and a machine's file. Relative paths start at the workspace. */
export function policyWith({ mode = 'plan', rules = '', machine = '', places, agent, scope, allowances = [] } = {}) {
  const where = { ...PLACES, ...places };
  const files = [...shipped, compileRules(machine, 'machine', 'machine'), compileRules(rules, 'user', 'user')];
  const input = {
    mode,
    rules: mergeRules(files, where),
    places: where,
    agent: { ...noAgentAccess(), ...agent },
    scope: { only: [], ...scope },
    allowances,
  };
  const policy = createPolicy(structuredClone(input));
  const command = (line, more) => ({ ...sampleCommand(splitWords(line), where.workspace), ...more });
  const change = (path, more) => ({
    kind: 'write',
    role: 'command',
    path: path.startsWith('/') ? path : `${where.workspace}/${path}`,
    operation: 'open',
    exists: false,
    isFolder: more?.operation === 'mkdir',
    ...more,
  });
  return {
    ...policy,
    input,
    command,
    change,
    run: (line, more) => policy.judge(command(line, more)),
    write: (path, more) => policy.judge(change(path, more)),
  };
}
