// Login pages. A browser can't run under the guard, so the run gets a stand-in opener and the supervisor opens the page.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Run, RunSetup } from '../runtime/run.ts';
import { plainLine } from '../text/plain.ts';

const MOST_PAGES_A_MINUTE = 10;

/** The user's openers that exist, the preferred first. */
function* openersOn(folders: string[], names: string[]): Iterable<string> {
  for (const name of [...(process.env.BROWSER?.split(':') ?? []), ...names].filter(Boolean)) {
    yield* (name.startsWith('/') ? [name] : folders.map((folder) => resolve(folder, name))).filter(existsSync);
  }
}

const searchPath = (): string[] => (process.env.PATH ?? '').split(':').filter((folder) => folder.startsWith('/'));

/** Gives the stand-in's path. Without a real opener there is none, and the agent prints the address as usual. */
export function installOpener({ folder, launch: { env } }: RunSetup, names: string[]): string | undefined {
  const [found] = openersOn(searchPath(), names);
  if (!found) return undefined;
  const opener = join(folder, 'bin/xdg-open');
  mkdirSync(dirname(opener));
  writeFileSync(opener, '#!/bin/sh\n', { mode: 0o700 });
  env.PATH = `${dirname(opener)}:${env.PATH}`;
  if (env.BROWSER || env.DISPLAY || env.WAYLAND_DISPLAY) env.BROWSER = opener;
  return opener;
}

export function pageOpener(run: Run, names: string[]): (page: string) => Promise<void> {
  let opened: number[] = [];
  return async (page) => {
    opened = opened.filter((time) => time > Date.now() - 60_000);
    if (opened.length >= MOST_PAGES_A_MINUTE) return;
    opened.push(Date.now());
    const [{ spawn }, { createReach }] = await Promise.all([
      import('node:child_process'),
      import('../trust/own-files.ts'),
    ]);
    const reach = createReach(run.policy, run.policyInput, '/');
    // An opener looks for the browser on PATH.
    const folders = searchPath().filter(reach.isOwnPlace);
    const opener = [...openersOn(folders, names)].find(reach.ownFile);
    const tellUser = () => run.ui.notify(`open this page in your browser: ${plainLine(page)}`);
    if (!opener) return tellUser();
    const { BROWSER, ...others } = process.env;
    const env = { ...others, PATH: folders.join(':') };
    spawn(opener, [page], { cwd: '/', env, detached: true, stdio: 'ignore' }).on('error', tellUser).unref();
    run.log({
      kind: 'browser',
      path: new URL(page).origin,
      reason: `Opened a page of ${new URL(page).host} in the browser.`,
    });
  };
}
