// A developer's desk: a project with a remote, and an agent in a terminal with its own permission checks on.
import { expect } from 'vitest';
import { until } from '../../support/sandbox.js';
import { setUpAgent } from '../support/harness.js';
import { addToolchains } from '../support/toolchains.js';

const PATIENCE = 120_000;
const OUR_QUESTION = /Enter confirms/;
const AGENTS_QUESTION = /Do you want to|Would you like to/;

/** How each agent is started and left, and how its model starts and stops a job in the background. */
const HABITS = {
  claude: {
    // It still asks before an edit. Whether it asks before a command is its user's choice alone.
    args: ['--permission-mode', 'default', '--allowedTools', 'Bash'],
    start: (command) => ({ tool: 'Bash', input: { command, run_in_background: true } }),
    stop: (started) => ({ tool: 'TaskStop', input: { task_id: /ID: (\w+)/.exec(started)?.[1] } }),
    quit: '/exit',
  },
  codex: {
    // Else its sandbox would keep commands off the network, and planguard would ask for the push in its place.
    args: ['-c', 'sandbox_workspace_write.network_access=true'],
    start: (cmd) => ({ tool: 'exec_command', input: { cmd, tty: true, yield_time_ms: 250 } }),
    stop: (started) => ({
      tool: 'write_stdin',
      input: { session_id: Number(/session ID (\d+)/.exec(started)?.[1]), chars: '\x03', yield_time_ms: 250 },
    }),
    quit: '/quit',
  },
};

export async function sitDown(name, { files, packages, prepare = 'true' }) {
  const { box, interactive, model } = await setUpAgent(name, { files });
  const habits = HABITS[name];
  addToolchains(box, packages);

  /** A line of the user's, outside the run. */
  async function sh(line) {
    const { status, stdout, stderr } = await box.sh(line);
    expect(status, `${line}\n${stderr}`).toBe(0);
    return stdout.trim();
  }

  const remote = box.path('../shop.git');
  await sh(`${prepare} && git clone -q --bare . ${remote} && git remote add origin git://127.0.0.1/shop.git`);
  box.start([
    'git',
    'daemon',
    '--listen=127.0.0.1',
    '--export-all',
    '--enable=receive-pack',
    `--base-path=${box.folder}`,
  ]);
  await until(async () => (await box.sh('git fetch -q')).status === 0);

  const term = await interactive({ checks: true, args: habits.args });
  const status = async () => JSON.parse((await box.planguard(['status', '--json'])).stdout);
  const questions = [];

  /** Fails at once at a question, be it planguard's or the agent's. */
  const waitUnasked = (check) =>
    term.waitFor((screen) => {
      if (OUR_QUESTION.test(screen) || AGENTS_QUESTION.test(screen)) expect.fail(`A needless question:\n${screen}`);
      return check(screen);
    }, PATIENCE);

  /** `key` may be read off the screen. planguard numbers its questions, so one that went unseen leaves a gap. */
  async function answer(title, key) {
    await term.waitFor((screen) => OUR_QUESTION.test(screen) || AGENTS_QUESTION.test(screen), PATIENCE);
    const { prompt } = await status();
    expect(prompt?.title, term.text()).toMatch(title);
    questions.push(`${prompt.id}. ${prompt.title}`);
    await term.answer(typeof key === 'function' ? key(term.text()) : key);
    await term.waitFor((screen) => !title.test(screen) || !OUR_QUESTION.test(screen));
  }

  // The model is played step by step: while the agent's request waits, `waiting` takes the step for `entry`.
  let entry;
  let waiting;
  let turns = 0;
  const awaitModel = () => model.add(() => new Promise((resolve) => (waiting = resolve)))[0];

  /** The user sends a message, and `work` is what the model does about it. */
  async function turn(message, work) {
    entry = awaitModel();
    await term.send(message, () => waiting);
    await work();
    const text = `End of turn ${++turns}.`;
    waiting({ text });
    waiting = undefined;
    await waitUnasked((screen) => screen.includes(text));
  }

  /** One tool call of the model's. Gives what came back. `meanwhile` is what the user does to let it end. */
  async function call(step, meanwhile) {
    const [current, reply] = [entry, waiting];
    [entry, waiting] = [awaitModel(), undefined];
    reply(step);
    await meanwhile?.();
    await waitUnasked(() => waiting);
    return current.result;
  }

  async function quit() {
    let ended;
    term.done.then((result) => (ended = result));
    await term.send(habits.quit, () => ended);
    return ended;
  }

  return { box, term, habits, remote, questions, sh, status, answer, turn, call, quit };
}
