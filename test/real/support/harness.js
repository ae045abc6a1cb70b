// Runs a real agent against the scripted model: as a non-root user, with a scratch home and only loopback.
import { join } from 'node:path';
import { createSandbox, planguardBin, toolsFolder } from '../../support/sandbox.js';
import { AGENTS, toolCall } from './agents.js';
import { createModel } from './model.js';
import { isolate } from './network.js';

export { AGENTS, PROFILED_AGENTS } from './agents.js';

export const agentsBin = join(toolsFolder, 'agents/node_modules/.bin');

/** Call it inside a test. The options are `createSandbox`'s; the workspace is a git repository by default. */
export async function setUpAgent(name, sandboxOptions = {}) {
  const agent = AGENTS[name];
  const box = createSandbox({ git: true, ...sandboxOptions });
  const network = await isolate(box);
  const model = createModel((step) => toolCall(agent, step, box.workspace));
  const url = `http://127.0.0.1:${await network.listen(model.server)}`;
  Object.assign(box.env, agent.env(url), { PATH: `${agentsBin}:${box.env.PATH}`, SHELL: '/bin/bash' });
  for (const [path, content] of Object.entries(agent.files(url, box.workspace))) {
    box.write(join(box.home, path), content);
  }

  /** `flags` are planguard's, `args` the agent's. `checks` leaves the agent's own permission checks on. */
  function argv({ guarded = true, mode, flags = [], command = [name], args = [], checks = false, prompt } = {}) {
    const own = [...(checks ? [] : agent.unchecked), ...args];
    const guard = guarded ? [planguardBin, ...(mode ? ['--mode', mode] : []), ...flags, '--'] : [];
    return [...guard, ...command, ...(prompt === undefined ? own : agent.headless(own, prompt))];
  }

  return {
    name,
    box,
    network,
    model,
    url,
    argv,
    /** One turn with no terminal. `results` holds the text that the model got back for each step. */
    async headless(steps, { env, cwd = box.workspace, timeout, ...options } = {}) {
      const entries = model.add(...steps);
      const result = await box.run(argv({ prompt: 'go', ...options }), { env, cwd, timeout });
      return { ...result, results: entries.map((entry) => entry.result) };
    },
  };
}
