// The questions about servers that planguard can't filter on its own.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { maskSecrets } from '../audit/mask.ts';
import { stateFolder } from '../runtime/folders.ts';
import type { RunSetup } from '../runtime/run.ts';
import { commandText } from '../text/plain.ts';
import type { Offer } from '../trust/servers.ts';

/** Holds an empty file for each yes, named by a hash, as a command or an address can hold a secret. */
const acceptedFolder = join(stateFolder, 'mcp-routes-v1');

async function offer(setup: RunSetup, subject: unknown, title: string, body: string[]): Promise<Offer> {
  const record = join(acceptedFolder, createHash('sha256').update(JSON.stringify(subject)).digest('hex'));
  if (existsSync(record)) return 'route';
  const answer = await setup.ui.choose({
    title,
    body,
    choices: [
      { id: 'route', key: 'r', word: 'always', label: "Route it through planguard's proxy, from now on" },
      { id: 'off', key: 'n', label: 'Leave it off' },
    ],
  });
  if (answer === 'route') {
    mkdirSync(acceptedFolder, { recursive: true, mode: 0o700 });
    writeFileSync(record, '');
  }
  return answer ?? 'unanswered';
}

export function offerEndpoint(setup: RunSetup, name: string, url: string): Promise<Offer> {
  return offer(setup, [name, url], `The MCP server ${name} can't be filtered as it is`, [
    "This run has the agent's hooks or plugins off, or its version is old or unknown. The proxy can filter the server and sends the headers in your " +
      "config, but it can't use a login that the agent holds.",
  ]);
}

export function offerProgram(setup: RunSetup, argv: string[], cwd: string): Promise<Offer> {
  // The words before the server's own name this run's socket.
  const command = argv[2] === 'wrap' ? argv.slice(5) : argv;
  return offer(setup, [cwd, command], 'The agent is starting an MCP server', [
    commandText(maskSecrets(command)),
    'Behind the proxy it keeps the network in every mode. Say yes only if you configured it.',
  ]);
}
