// A day's work, from the first look to the rewind, meets no question and no refusal but those that it provokes.
import { describe, expect, test } from 'vitest';
import { succeed } from '../../checkpoints/support.js';
import { planText } from '../../plans/support.js';
import { until } from '../../support/sandbox.js';
import { KEYS } from '../../support/terminal.js';
import { sitDown } from './desk.js';
import { PROJECTS } from './projects.js';

const LOOK_AROUND = [
  ['pwd && ls -la && git status && git log --oneline -5 && git diff --stat', 'working tree clean'],
  ['find . -type f -not -path "./.git/*" | sort | xargs wc -l | tail -20', '.gitignore'],
  ['grep -rn Hello . --exclude-dir=node_modules --exclude-dir=.git | head', 'Hello, '],
  ['git branch -avv && git blame .gitignore && git ls-remote origin', 'refs/heads/main'],
];
const SERVER = 'http://localhost:8080';

describe.each(['claude', 'codex'])('%s', (name) => {
  test.each(Object.keys(PROJECTS))('%s', async (kind) => {
    const project = PROJECTS[kind];
    const { box, term, habits, remote, questions, sh, status, answer, turn, call, quit } = await sitDown(name, project);
    const tree = () => box.snapshot({ skip: (path) => path === '.git' || path === '.planguard' });
    const morning = { tree: tree(), all: box.snapshot({ times: true }), commit: await sh('git rev-parse HEAD') };
    const changed = project.edits.map(({ edit, write }) => edit ?? write);

    async function smoothly(step) {
      const result = await call(step);
      expect(result, JSON.stringify(step)).not.toMatch(/planguard: |read-only file system|permission denied/i);
      return result;
    }
    async function run(...lines) {
      for (const [shell, shows] of lines) expect(await smoothly({ shell }), shell).toMatch(shows);
    }
    const fetchPage = (word) =>
      run([`curl -sS --retry 25 --retry-connrefused --retry-delay 1 ${SERVER}${project.page}`, `${word}, shopper`]);
    let server;
    async function serve(word) {
      server = await smoothly(habits.start(project.serve));
      await fetchPage(word);
    }
    async function stopServing() {
      const stopped = await smoothly(habits.stop(server));
      const refusesConnections = async () => (await box.sh(`curl -s ${SERVER}`)).status === 7;
      await until(refusesConnections, `the server to stop after: ${stopped}`);
    }
    async function flipTo(mode) {
      term.type(KEYS.flip);
      await term.waitForMode(mode);
      expect(await status()).toMatchObject({ mode, paused: [] });
    }

    await turn('Make the page say Welcome', async () => {
      await run(...LOOK_AROUND, ...project.explore);
      expect(await smoothly({ read: changed[0] })).toContain('Hello, ');
      await serve('Hello');
      expect(await call(project.edits[0])).toMatch(/planguard: refused to write .*plan mode/s);
      expect(box.snapshot({ times: true })).toEqual(morning.all);

      const plan = planText({ files: changed, verify: project.build.at(-1)[0] });
      const submit = { mcp: 'planguard/exit_plan_mode', input: { plan } };
      expect(await call(submit, () => answer(/version 1/, 'y'))).toContain('approved the plan');

      for (const edit of project.edits) await smoothly(edit);
      await run(...project.build);
      expect(box.exists(project.built)).toBe(true);
      await stopServing();
      await serve('Welcome');
    });

    await flipTo('plan');
    await turn('Show me the result', async () => {
      await fetchPage('Welcome');
      await run(['git status --short && git diff', /^\+.*(Welcome|greeting)/m]);
    });
    await flipTo('build');

    await turn('Commit and push it', async () => {
      await fetchPage('Welcome');
      await run(['git add -A && git commit -m "Say welcome" && git push -u origin main', 'main -> main']);
      await stopServing();
    });
    const pushed = () => sh(`git -C ${remote} show --name-only --format=%s main`);
    const commit = ['Say welcome', '', ...changed.toSorted()].join('\n');
    expect(await pushed()).toBe(commit);

    term.type(KEYS.panel);
    await term.waitFor(/rewind/i);
    term.type('w');
    await answer(/Rewind to which/, (screen) => /\b([a-p])\b.*start of the run/.exec(screen)[1]);
    await answer(/Rewind to checkpoint 1/, 'y');
    await term.waitFor(/Rewound/i);
    expect(tree()).toEqual(morning.tree);
    await succeed(box, 'rewind', '--git', '--yes');
    expect(tree()).toEqual(morning.tree);
    expect(await sh('git status --short && git rev-parse HEAD')).toBe(morning.commit);
    expect(await pushed()).toBe(commit);

    expect(await quit()).toEqual({ status: 0, signal: null });
    expect(questions).toEqual([
      expect.stringMatching(/^1\. .*version 1/),
      '2. Rewind to which checkpoint?',
      '3. Rewind to checkpoint 1 (start)?',
    ]);
    const refusals = await box.log('--blocked');
    expect(refusals, JSON.stringify(refusals)).toMatchObject([{ mode: 'plan', path: box.path(changed[0]) }]);
    expect(refusals[0].count ?? 1).toBe(1);
  });
});
