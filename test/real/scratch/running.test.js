// A planner runs the project, and neither it nor the home folder changes.
import { expect, test } from 'vitest';
import { snapshot } from '../../support/sandbox.js';
import { createProject, expectSmooth, PROJECTS } from '../support/toolchains.js';

async function runInPlanMode(box, line, text) {
  const skip = (name) => /^\.local(\/state)?$/.test(name);
  const state = () => [box.snapshot({ times: true }), snapshot(box.home, { skip })];
  const before = state();
  await expectSmooth(box, 'plan', line, text);
  expect(state()).toEqual(before);
}

const serving = (server, port) =>
  `${server} >$TMPDIR/log 2>&1 & curl -sf --retry 60 --retry-connrefused --retry-delay 1 localhost:${port}`;

test('Playwright tests a page that Vite serves, and Chromium shows it', async () => {
  const box = await createProject(
    {
      'package.json': '{ "type": "module", "scripts": { "dev": "vite --port 5199" } }',
      'index.html': '<p id="a"></p><script type="module" src="/main.js"></script>',
      'main.js': "import { version } from 'react';\na.textContent = 'react ' + version;\n",
      'vite.config.js': "export default { optimizeDeps: { include: ['react'] } };\n",
      'playwright.config.js': `export default {
        reporter: [['line'], ['html', { open: 'never' }]],
        use: { launchOptions: { executablePath: '/usr/bin/chromium' } },
        webServer: { command: 'npm run dev', url: 'http://localhost:5199' },
      };`,
      'page.spec.js': `import { expect, test } from '@playwright/test';
        test('shows', async ({ page }, info) => {
          await page.goto('http://localhost:5199');
          await expect(page.locator('#a')).toHaveText(/react 19/, { timeout: 60_000 });
          await page.screenshot({ path: info.outputPath('page.png') });
        });`,
    },
    ['.bin', 'vite', 'react', '@playwright'],
  );
  await runInPlanMode(box, 'npx playwright test', '1 passed');
  const show = `chromium --headless --dump-dom 'data:text/html,<script>document.write(6 * 7)</script>'`;
  await runInPlanMode(box, `${show} --no-sandbox`, '<body>42');
  expect((await box.guarded(show)).stderr).toMatch(/planguard: refused .* Start it with --no-sandbox/);
  const remote = await box.guarded('chromium --headless --no-sandbox --dump-dom http://example.invalid');
  expect(remote.stderr).toContain('planguard: refused to connect');
});

test('Next.js', async () => {
  const box = await createProject(
    {
      'package.json': '{ "scripts": { "dev": "next dev -p 3111" } }',
      'next.config.js': 'module.exports = { turbopack: { root: __dirname } };\n',
      'app/layout.js': 'export default ({ children }) => <html><body>{children}</body></html>;\n',
      'app/page.js': 'export default () => <p>{6 * 7}</p>;\n',
    },
    ['.bin', 'next', 'react', 'react-dom'],
  );
  await runInPlanMode(box, serving('npm run dev', 3111), '<p>42</p>');
});

test('Flask', async () => {
  const app = 'import flask\napp = flask.Flask("app")\n@app.get("/")\ndef page(): return "from flask"\n';
  const box = await createProject({ 'app.py': app });
  await runInPlanMode(box, `python3 -m py_compile app.py && { ${serving('flask --debug run', 5000)}; }`, 'from flask');
});

test('ctest, before and after its first use', async () => {
  const box = await createProject(PROJECTS.cmake);
  await expectSmooth(box, 'agent', 'cmake -B build && cmake --build build', 'Built target a');
  await runInPlanMode(box, 'ctest --test-dir build', '100% tests passed');
  await expectSmooth(box, 'agent', 'ctest --test-dir build', '100% tests passed');
  await runInPlanMode(box, 'cd build && ctest', '100% tests passed');
});

test.each([
  ['cargo', 'cargo run', 'from rust'],
  ['go', 'go run .', 'from go'],
  ['gradle', 'gradle --offline tasks --all hi', 'hi from'],
])('%s', async (name, line, text) => {
  await runInPlanMode(await createProject(PROJECTS[name]), line, text);
});
