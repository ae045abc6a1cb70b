// An editor that serves the agent tools on a local port, as for `claude --ide`. Some of them run code or save files,
// so the broker leads the agent's connection to a filter in the supervisor.
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { expandAll } from '../agents/access.ts';
import { readDocument } from '../agents/documents.ts';
import { isWithin } from '../policy/paths.ts';
import { fixedPartOf } from '../policy/rule-paths.ts';
import { resolveExisting } from '../runtime/places.ts';
import type { RunSetup } from '../runtime/run.ts';
import type { Adapter } from './adapter.ts';
import type { Servers } from './launch.ts';
import type { Judge } from './messages.ts';

type Ide = NonNullable<Adapter['ide']>;

const MAX_EDITORS = 8;

/** Each editor leaves a file `PORT.lock`, in a folder that no run can write. */
function editorPorts({ policyInput, launch }: RunSetup, { locks, port_variable }: Ide): number[] {
  const [folder] = expandAll([locks], policyInput.places).map(fixedPartOf).filter(existsSync);
  const isThisProject = (path: unknown) => typeof path === 'string' && isWithin(launch.cwd, resolveExisting(path));
  return (folder ? readdirSync(folder) : []).flatMap((name) => {
    const port = /^(\d{1,5})\.lock$/.exec(name)?.[1];
    const { transport, workspaceFolders } = (port && readDocument(join(folder as string, name))) || {};
    const isMeant = port === launch.env[port_variable] || [workspaceFolders].flat().some(isThisProject);
    return transport === 'ws' && isMeant ? Number(port) : [];
  });
}

export async function standInForEditors(setup: RunSetup, ide: Ide, servers: Servers): Promise<void> {
  const { agent } = setup.policyInput;
  const judge: Judge = async ({ tool }, signal) =>
    servers.judge({ server: ide.server, tool, readOnlyHint: ide.reading_tools.includes(tool) }, signal);
  for (const port of editorPorts(setup, ide).slice(0, MAX_EDITORS)) {
    const listener = createServer({ pauseOnConnect: true }, async (socket) => {
      socket.on('error', () => {});
      (await import('./ide-filter.ts')).filterConnection(socket, port, judge);
    });
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    const own = (listener.address() as AddressInfo).port;
    agent.localPorts.push(own);
    agent.standInPorts = { ...agent.standInPorts, [port]: own };
    if (!servers.configured.some(({ name }) => name === ide.server)) servers.replaced.add(ide.server);
  }
}
