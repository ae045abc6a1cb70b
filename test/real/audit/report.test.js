// The report, as a browser shows it.
import { execFileSync } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { recordRun } from '../../support/audit.js';
import { createSandbox } from '../../support/sandbox.js';

let browser;
beforeAll(async () => {
  browser = await chromium.launch({
    executablePath: execFileSync('bash', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
    args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'],
  });
});
afterAll(() => browser?.close());

/** `trouble` collects errors, dialogs, and requests for anything but the page. */
async function openReport(box, options) {
  const { stdout, stderr, status } = await box.planguard(['report']);
  expect(status, stderr).toBe(0);
  const [page, url, trouble] = [await browser.newPage(options), pathToFileURL(stdout.trim()).href, []];
  page.on('request', (request) => request.url() === url || trouble.push(request.url()));
  for (const name of ['console', 'pageerror', 'dialog']) page.on(name, (event) => trouble.push(String(event)));
  await page.goto(url);
  const texts = (selector) => page.locator(`${selector}:visible`).allTextContents();
  return { page, trouble, texts };
}

test('a real run shows its modes, refusals with their chains, and changed files, and the filter narrows them', async () => {
  const box = createSandbox({ git: true, files: { 'src/app.js': 'a\n' } });
  const shell = await box.shell();
  await shell.send(`echo a > a.txt; bash -c 'git push; true'`);
  await box.planguard(['mode', 'agent']);
  await shell.send('sed -i s/a/b/ src/app.js; echo b > b.txt');
  await shell.finish();
  const { page, trouble, texts } = await openReport(box);

  expect(await texts('.tile')).toEqual(['2 blocked', '2 workspace paths changed', '3 commands run', '1 mode change']);
  expect(await texts('.legend .badge')).toEqual(['plan', 'agent']);
  const [plan, agent] = await Promise.all([0, 1].map((index) => page.locator('.span rect').nth(index).boundingBox()));
  expect(plan.x + plan.width).toBeCloseTo(agent.x, 0);
  expect(await texts('#blocked summary')).toHaveLength(2);
  expect(await texts('#blocked .group:last-of-type .chain li')).toEqual([
    'bash',
    "bash -c 'git push; true'",
    'git push',
  ]);
  expect(await texts('#changed .subject')).toEqual(['b.txt', 'src/app.js']);

  await page.fill('#text', 'APP.js');
  expect(await texts('.subject')).toEqual(['src/app.js', 'sed -i s/a/b/ src/app.js']);
  expect(await texts('#matches')).toEqual(['2 matches']);
  expect(await texts('#blocked .empty')).toEqual(['Nothing here matches the filter.']);
  await page.fill('#text', '.txt');
  await page.selectOption('#mode', 'plan');
  expect(await texts('.subject')).toEqual(['a.txt']);
  expect(trouble).toEqual([]);
});

test("the agent's text stays text in every field, also on a narrow screen", async () => {
  const box = createSandbox();
  const text = `"><img/src=x/onerror=alert(1)></script><script>alert(2)</script><!--&amp;${'w'.repeat(200)}`;
  const fields = {
    pid: 1,
    argv: [text],
    path: box.path(`${text}/${text}`),
    rule: text,
    reason: text,
    operation: text,
    mode: text,
  };
  const entries = ['command', 'write', 'mode', 'run', text].flatMap((kind) =>
    [undefined, 'allow', 'deny'].map((decision) => ({ ...fields, kind, decision, detail: { to: text, from: text } })),
  );
  recordRun(box, entries, { agent: text });
  const { page, trouble, texts } = await openReport(box, { viewport: { width: 400, height: 800 } });
  expect(await texts('#blocked strong')).toEqual([text]);
  expect(await page.locator('img, script').count()).toBe(1);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(400);
  expect(trouble).toEqual([]);
});
