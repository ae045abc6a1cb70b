// Runs a real agent against the scripted model: as a non-root user, with a scratch home and only loopback.
import { join } from 'node:path';
import { createSandbox, planguardBin, toolsFolder } from '../../support/sandbox.js';
import { startInTerminal } from '../../support/terminal.js';
import { AGENTS, toolCall } from './agents.js';
import { createModel } from './model.js';
import { isolate } from './network.js';

export { AGENTS, PROFILED_AGENTS } from './agents.js';

const PATIENCE = 120_000;

export const agentsBin = join(toolsFolder, 'agents/node_modules/.bin');
export const editorsModules = join(toolsFolder, 'editors/node_modules');

/** Presses a key until `taken` holds: agents ignore an Enter just after a paste, and keys just after a dialog opens. */
export function press(terminal, key, taken) {
  let pressed = Date.now() - 1700;
  return terminal.waitFor((screen) => {
    if (taken(screen)) return true;
    if (Date.now() - pressed < 2000 || screen.includes('Enter confirms')) return false;
    pressed = Date.now();
    terminal.type(key);
  }, PATIENCE);
}

/** Call it inside a test. The options are `createSandbox`'s; the workspace is a git repository by default. */
export async function setUpAgent(name, { currentNode = false, ...sandboxOptions } = {}) {
  const agent = AGENTS[name];
  const box = createSandbox({ git: true, ...sandboxOptions });
  const network = await isolate(box);
  const model = createModel((step) => toolCall(agent, step, box.workspace));
  const url = `http://127.0.0.1:${await network.listen(model.server)}`;
  const node = agent.needsCurrentNode || currentNode ? [join(toolsFolder, 'current-node/bin')] : [];
  const PATH = [...node, agentsBin, join(editorsModules, '.bin'), box.env.PATH].join(':');
  Object.assign(box.env, agent.env(url), { PATH, SHELL: '/bin/bash', SHLVL: '2' });
  for (const [path, content] of Object.entries(agent.files(url, box.workspace))) {
    box.write(join(box.home, path), content);
  }

  /** `flags` are planguard's, `args` the agent's. `checks` leaves the agent's own permission checks on. */
  function argv({ guarded = true, mode, flags = [], command = [name], args = [], checks = false, prompt } = {}) {
    const own = [...(checks ? [] : agent.unchecked), ...args];
    const guard = guarded ? [planguardBin, ...(mode ? ['--mode', mode] : []), ...flags, '--'] : [];
    return [...guard, ...command, ...(prompt === undefined ? own : agent.headless(own, prompt))];
  }

  let turns = 0;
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
    /** The agent on its own screen, ready for a message: a terminal of test/support with `send` and `turn`. */
    async interactive({ env, cwd = box.workspace, columns = 100, rows = 40, wait = true, ...options } = {}) {
      const terminal = startInTerminal(box, argv(options), { env, cwd, columns, rows });
      if (wait) await terminal.waitFor(agent.ready, PATIENCE);
      terminal.press = (key, taken) => press(terminal, key, taken);
      terminal.send = async (line, taken) => {
        terminal.paste(line);
        await terminal.waitFor(line);
        await terminal.press('\r', taken);
      };
      /** Sends a message, and plays the steps. Gives the text that the model got back for each. */
      terminal.turn = async (steps) => {
        const [number, before] = [++turns, model.requests.length];
        const entries = model.add(...steps, { text: `End of turn ${number}.` });
        await terminal.send(`message-${number}`, () => model.requests.length > before);
        await terminal.waitFor(`End of turn ${number}.`, PATIENCE);
        return entries.slice(0, -1).map((entry) => entry.result);
      };
      return terminal;
    },
  };
}
