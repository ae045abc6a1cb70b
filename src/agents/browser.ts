// Login pages. A browser can't run under the guard, so the run gets a stand-in opener and the supervisor opens the page.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Run, RunSetup } from '../runtime/run.ts';
import { plainLine } from '../text/plain.ts';
import { addressOf } from './ports.ts';

const MAX_PAGES_A_MINUTE = 10;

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

/** The broker judged the name. A rule can also name an address that it stands for. */
async function isRuledOut(run: Run, page: URL): Promise<boolean> {
  const { lookup } = await import('node:dns/promises');
  const target = addressOf(page);
  const found = await lookup(target.host ?? target.address, { all: true }).catch(() => []);
  for (const { address } of found.filter((one) => one.address !== target.address)) {
    const request = { kind: 'network', role: 'command', target: { ...target, address } } as const;
    if (run.policy.judge(request).source === 'rule' && (await run.authorize(request)).decision !== 'allow') return true;
  }
  return false;
}

export function pageOpener(run: Run, names: string[]): (wish: { page: string; isAgents: boolean }) => Promise<void> {
  let opened: number[] = [];
  return async ({ page, isAgents }) => {
    opened = opened.filter((time) => time > Date.now() - 60_000);
    if (opened.length >= MAX_PAGES_A_MINUTE) return;
    opened.push(Date.now());
    const namesAddresses = run.policyInput.rules.rules.some(({ addresses, effect }) => addresses && effect !== 'quiet');
    if (!isAgents && namesAddresses && (await isRuledOut(run, new URL(page)))) return;
    const [{ spawn }, { OwnPrograms }] = await Promise.all([
      import('node:child_process'),
      import('../trust/unguarded.ts'),
    ]);
    const own = new OwnPrograms([run.workspace, run.policyInput.places.workspace]);
    const opener = [...openersOn(own.searchPath.split(':'), names)].find((path) => own.find(path));
    const tellUser = () => run.ui.notify(`open this page in your browser: ${plainLine(page)}`);
    if (!opener) return tellUser();
    const { BROWSER, ...env } = own.env;
    spawn(opener, [page], { cwd: '/', env, detached: true, stdio: 'ignore' }).on('error', tellUser).unref();
    run.log({
      kind: 'browser',
      path: new URL(page).origin,
      reason: `Opened a page of ${new URL(page).host} in the browser.`,
    });
  };
}
