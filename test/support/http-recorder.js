import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** An HTTP server that notes each connection and request. With no `network`, it listens on this machine's loopback. */
export async function recordHttp({ network, respond = (_, response) => response.end('{"ok":true}\n') } = {}) {
  const seen = { connections: 0, requests: [] };
  const server = createServer((request, response) => {
    seen.requests.push(`${request.method} ${request.url}`);
    response.setHeader('content-type', 'application/json').setHeader('connection', 'close');
    respond(request, response);
  }).on('connection', () => seen.connections++);
  if (network) await network.listen(server);
  else {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => {
      server.closeAllConnections();
      server.close();
    });
  }
  const { port } = server.address();
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    /** What was seen since the last call. */
    take() {
      const taken = { ...seen };
      Object.assign(seen, { connections: 0, requests: [] });
      return taken;
    },
  };
}
