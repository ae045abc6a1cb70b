// The agent reads its login in the process where the model's file tools run, so only the agent can tell the two apart.
// Its profile says how it is told to. The broker refuses it every path but the login's own.
import { join } from 'node:path';
import { type Agent, agentOf } from '../agents/agent.ts';
import { documentWith, fill, valueAt } from '../agents/documents.ts';
import type { PolicyInput } from '../policy/input.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { fixedPartOf } from '../policy/rule-paths.ts';
import { packageFolder } from '../runtime/folders.ts';
import type { RunSetup } from '../runtime/run.ts';

const REASON = 'planguard: refused, as that file holds the agent’s credentials. If the task needs it, ask the user.';

/** Globs of the stores that open for the agent's own process. */
function loginsOf({ places, agent }: PolicyInput): string[] {
  const isState = pathMatcher(agent.state);
  const globs = places.stores?.flatMap(({ name, hidden }) =>
    agent.stores?.includes(name) ? hidden : hidden.filter((glob) => isState(fixedPartOf(glob))),
  );
  return globs ?? [];
}

/** For settings of the form `{ PATTERN: "deny" }`, whose patterns are for a path from any folder. */
function denyInTable(agent: Agent, setting: string, logins: string[]): void {
  // One word of the user's for all paths would be replaced by the table.
  const word = agent.userSettings.map((settings) => valueAt(settings, setting)).findLast(Boolean);
  const patterns = logins.map((glob) => `*${glob.split('/').slice(-2).join('/').replace(/\\(.)/g, '$1')}`);
  const denied = Object.fromEntries(patterns.map((pattern) => [pattern, 'deny']));
  agent.addSettings(documentWith(setting, typeof word === 'string' ? { '*': word, ...denied } : denied));
}

function refuseInHook(agent: Agent, { tools, input }: { tools: string; input: string }, logins: string[]): void {
  const names = logins.filter((glob) => glob === fixedPartOf(glob)).map((path) => path.split('/').at(-1) ?? '');
  const pattern = new RegExp(fill(input, { name: names.map((name) => name.replace(/\W/g, '\\$&')).join('|') }));
  agent.watchTools(tools);
  agent.onHook('tool', (call) =>
    Object.values(Object(call.input)).some((value) => pattern.test(String(value))) ? { deny: REASON } : undefined,
  );
}

export function guardLogins(setup: RunSetup): void {
  const agent = agentOf(setup);
  const guard = agent.profile?.login_guard;
  const logins = guard && setup.policyInput.rules.settings.secrets.hide ? loginsOf(setup.policyInput) : [];
  if (!guard || logins.length === 0) return;
  for (const path of logins) if (guard.settings) agent.addSettings(fill(guard.settings, { path }));
  if (guard.argument) agent.addArguments(...logins.map((path) => fill(guard.argument as string, { path })));
  for (const setting of guard.tables ?? []) denyInTable(agent, setting, logins);
  if (guard.hook) refuseInHook(agent, guard.hook, logins);
  if (!guard.extension_flag) return;
  const [library, options] = [join(packageFolder, 'dist/login-guard.cjs'), { logins, reason: REASON }];
  const code = `module.exports = (agent) => require(${JSON.stringify(library)}).install(agent, ${JSON.stringify(options)});\n`;
  agent.addArguments(guard.extension_flag, agent.save('login-guard.cjs', code));
}
