// The broker's part in relay.sh: it lets the script run, and connects it to the supervisor.
import type { Exec, Plugin, PluginHost } from '../broker/plugin.ts';
import { SOCK, socketPair } from '../linux/sockets.ts';
import { ERRNO } from '../linux/system.ts';
import type { Verdict } from '../policy/types.ts';
import { isSame } from '../trust/started.ts';
import type { AgentsConfig } from './config.ts';
import { viewOf } from './exec-view.ts';
import type { Relays, Service } from './relay.ts';

const MOST_CONNECTIONS = 64;
const OWN_PROGRAM: Verdict = {
  decision: 'allow',
  source: 'profile',
  rule: 'profile',
  reason: 'planguard gave it to the agent to run',
};

const isRelay = (argv: string[], relays: Relays): boolean =>
  Object.values(relays).some((relay) => isSame(relay.argv, argv));

export function startsRelay({ request: { path, argv } }: Exec, relays: Relays): boolean {
  return isRelay([path, ...argv.slice(1)], relays);
}

export function relayHooks(
  host: PluginHost,
  { relays, hookLines, common }: AgentsConfig,
): Required<Pick<Plugin, 'reviewExec' | 'substitute' | 'services'>> {
  const services = new Map(Object.entries(relays).map(([service, { path }]) => [path, service as Service]));
  let connections = 0;
  return {
    // A rule against `sh` or `cat` is about the model's commands.
    reviewExec(caller, exec, verdict) {
      if (verdict.decision === 'allow' || exec.role !== 'helper') return undefined;
      const isItsCopying = isSame(exec.request.argv, ['cat']) && isRelay(caller.argv, relays);
      if (isItsCopying || startsRelay(exec, relays)) return OWN_PROGRAM;
      // An agent goes on with a tool when the shell for its hook does not start.
      return hookLines.includes(viewOf(exec.request, common.launchers).line ?? '') ? OWN_PROGRAM : undefined;
    },
    substitute(_, { operation, path }) {
      const service = services.get(path);
      if (service === undefined || operation !== 'open') return undefined;
      if (connections >= MOST_CONNECTIONS) return { errno: ERRNO.EAGAIN };
      const [fd, theirs] = socketPair(SOCK.STREAM);
      connections++;
      host.tell(`agents.relay.${service}`, { fd });
      return { fd: theirs };
    },
    services: { 'agents.relayClosed': () => void connections-- },
  };
}
