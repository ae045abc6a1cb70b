// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is the syntax of variables in MCP settings
import { createRequire } from 'node:module';
import type { Command } from 'commander';
import { mcpProgram } from '../mcp/program.ts';
import type { Target } from '../mcp/start.ts';
import { callFromInside } from '../runtime/channel.ts';
import { Failure } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';

interface McpProgram {
  proxy(target: Target, options: ProxyOptions): void;
}

interface ProxyOptions {
  name?: string;
  run?: string;
  header?: string[];
}

/** The SDK is in a bundle of its own, so that no other command pays for it. */
const load = (): McpProgram => createRequire(mcpProgram)(mcpProgram);

async function serve(): Promise<void> {
  const { serveTools } = await import('../mcp/serve.ts');
  const closing = new AbortController();
  const output = process.stdout.on('error', () => closing.abort());
  await serveTools({ input: process.stdin, output, closed: closing.signal, call: callFromInside });
}

function parseHeader(text: string): [string, string] {
  const [, name, value] = /^([\w-]+):\s*([^\r\n]*)$/.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new Failure("write each header as --header 'NAME: VALUE'.");
  const filled = value.replace(/\$\{(\w+)\}/g, (_, variable: string) => {
    if (process.env[variable]) return process.env[variable];
    throw new Failure(`the header ${name} needs the variable ${plainLine(variable)}, which is not set. Set it.`);
  });
  return [name, filled];
}

function proxy(words: string[], options: ProxyOptions): void {
  const [first = ''] = words;
  const isUrl = words.length === 1 && /^\w+:\/\//.test(first);
  if (options.header && !isUrl) throw new Failure('--header is for a server with a URL. Give a command its variables.');
  const headers = Object.fromEntries((options.header ?? []).map(parseHeader));
  load().proxy(isUrl ? { url: first, headers } : { argv: words }, options);
}

export function addMcpCommands(program: Command): void {
  const mcp = program.command('mcp').description('filter an MCP server, or offer the planning tools');
  mcp
    .command('serve')
    .description("the planning tools, as an MCP server on stdio (a run adds it to the agent's servers)")
    .action(serve);
  mcp
    .command('proxy')
    .description("serve an MCP server on stdio, passing only the tool calls that the run's mode allows")
    .usage('[options] (URL | -- COMMAND...)')
    .argument('<server...>', 'the URL of an HTTP server, or the command of a stdio one')
    .option('--name <name>', "the server's name in rules and the log")
    .option('--header <header>', "'NAME: VALUE'; ${X} stands for a variable", (one, all: string[] = []) => [
      ...all,
      one,
    ])
    .option('--run <id>', "outside a run, the one to follow (default: this workspace's live run)")
    .action(proxy);
}
