// Reviews commands in this process, against the shipped rules and stand-ins for the programs.
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parse } from 'shell-quote';
import { createPolicy } from '../../src/policy/policy.ts';
import { loadRules } from '../../src/rules/load.ts';
import { noAgentAccess } from '../../src/runtime/places.ts';
import { reviewExec } from '../../src/trust/grants/review.ts';
import { createSandbox } from '../support/sandbox.js';

export async function createReviewer({ files = {}, variables = {}, mode = 'plan', rules } = {}) {
  const box = createSandbox({ files });
  const temp = join(box.folder, 'temp');
  box.mkdir(temp);
  const launch = { HOME: box.home, PATH: join(box.home, 'bin'), ...variables };
  const ruleFiles = rules ? [box.write('../rules.toml', `version = 1\n${rules}`)] : [];
  const { workspace, home } = box;
  const input = {
    mode,
    rules: (await loadRules({ workspace, files: ruleFiles })).rules,
    places: {
      workspace,
      home,
      temp,
      sharedTemps: [],
      gitFolders: [],
      protectedPaths: [],
      readOnlyTrees: [],
      variables: launch,
    },
    agent: noAgentAccess(),
    scope: { only: [] },
    allowances: [],
  };
  const policy = createPolicy(input);

  const install = (name, content = '\x7fELF') => box.write(join(home, 'bin', name), content, 0o755);
  function review(line, { env = {}, cwd = workspace, starter, argv0, realPath } = {}) {
    const [program, ...args] = Array.isArray(line)
      ? line
      : parse(line, (name) => `$${name}`).map((word) => word.pattern ?? word);
    const path = program.includes('/') ? program : join(home, 'bin', program);
    if (!existsSync(path)) install(basename(path));
    const argv = [argv0 ?? program, ...args];
    const request = { kind: 'command', role: 'command', argv, path, realPath: realPath ?? path, cwd };
    const entries = Array.isArray(env) ? env : Object.entries({ ...launch, ...env }).map((entry) => entry.join('='));
    return reviewExec(policy, input, { request, env: entries, starter });
  }
  /** `granted`, `runs` (with no grant) or `refused`. */
  async function outcome(line, options) {
    const { verdict, permit } = await review(line, options);
    return permit ? 'granted' : verdict.decision === 'allow' ? 'runs' : 'refused';
  }
  return { box, temp, install, review, outcome };
}
