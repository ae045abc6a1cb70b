// The broker's part in relay.sh: it answers the script's open with a connection to the supervisor.
import type { TrustedPluginFactory } from '../broker/plugin.ts';
import { SOCK, socketPair } from '../linux/sockets.ts';
import { ERRNO } from '../linux/system.ts';
import type { Service } from './relay.ts';

const MAX_CONNECTIONS = 64;

export const relayPlugin: TrustedPluginFactory<'relay'> = (host, relays) => {
  if (!relays) return undefined;
  const services = new Map(Object.entries(relays).map(([service, { path }]) => [path, service as Service]));
  let connections = 0;
  return {
    substitute(_, { operation, path }, isRefused) {
      const service = services.get(path);
      if (!isRefused || service === undefined || operation !== 'open') return undefined;
      if (connections >= MAX_CONNECTIONS) return { errno: ERRNO.EAGAIN };
      const [fd, theirs] = socketPair(SOCK.STREAM);
      connections++;
      host.tell(`agents.relay.${service}`, { fd });
      return { fd: theirs };
    },
    services: { 'agents.relayClosed': () => void connections-- },
  };
};
