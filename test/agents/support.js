// Stand-in agents: small real programs that do what a test tells them.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

const PRELUDE = `
const fs = require('fs'), { spawnSync } = require('child_process'), home = process.env.HOME;
const attempt = (work) => { try { work(); return 'ok'; } catch (error) { return error.code; } };
const reach = (url) => fetch(url).then((reply) => reply.text(), () => 'unreachable');
const run = (program, ...args) => { const { stdout, stderr, error } = spawnSync(program, args, { encoding: 'utf8' }); return error?.code ?? stdout + stderr; };
`;

/** Puts a program on the sandbox's PATH, in a folder that no mode can write. */
export function installProgram(box, name, text) {
  const folder = join(box.folder, 'bin');
  if (!box.env.PATH.startsWith(folder)) box.env.PATH = `${folder}:${box.env.PATH}`;
  return box.write(join(folder, name), text, 0o755);
}

export function nodeSource(body) {
  return `#!/usr/bin/env node\n${PRELUDE}\n(async () => {\n${body}\n})();\n`;
}

export function installAgent(box, name, body) {
  return installProgram(box, name, nodeSource(body));
}

export function writeProfile(box, name, toml) {
  return box.write(join(box.home, `.config/planguard/agents/${name}.toml`), `version = 1\n${toml}`);
}

/** A server of the test's own that answers "reached". */
export async function startServer() {
  const server = createServer((_request, response) => response.end('reached')).listen(0, '127.0.0.1');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

/** A launch with nothing added. */
export function recipeFor(profile, [program, ...words]) {
  const empty = { given: {}, effective: {}, settings: {}, replacedFlags: [], context: [], arguments: [] };
  return { ...empty, profile, head: [program], words, cwd: '/' };
}
