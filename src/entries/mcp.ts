// The MCP proxy, as a program of its own: an agent starts it at once, and the CLI loads it on demand.
import { mcpProgram } from '../mcp/program.ts';
import { proxyConfigured, proxyTarget } from '../mcp/start.ts';
import { INSIDE_VARIABLE } from '../runtime/channel.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { say } from '../runtime/say.ts';

/** Ends the process once its output is out, though its input may still be open. */
function exitAfter(work: Promise<number>): void {
  const report = (error: unknown): number => {
    say(`planguard: ${messageOf(error)}`);
    return error instanceof Failure ? error.exitStatus : 125;
  };
  void work.catch(report).then((status) => process.stdout.write('', () => process.exit(status)));
}

// Node would open its debugger, through which the agent could run anything as a server.
process.on('SIGUSR1', () => {});

export const proxy = (...given: Parameters<typeof proxyTarget>): void => exitAfter(proxyTarget(...given));

if (process.argv[1] === mcpProgram) {
  const [job, socket, name = '', ...argv] = process.argv.slice(2);
  process.env[INSIDE_VARIABLE] = socket;
  if (job === 'route') exitAfter(proxyConfigured(name));
  else proxy({ argv }, { name });
}
