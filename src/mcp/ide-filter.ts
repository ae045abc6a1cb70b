// Filters one WebSocket connection from the agent to an editor's MCP server.
import { createServer, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { WebSocket, WebSocketServer } from 'ws';
import { isRecord, type Judge, type Message, parseJson } from './messages.ts';
import { type Peer, relay } from './relay.ts';

/** Each message is written anew, and what is no single message is dropped. */
function peerOf(socket: WebSocket, other: WebSocket): Peer {
  const peer: Peer = { send: async (message) => socket.send(JSON.stringify(message)) };
  socket.on('close', () => other.terminate()).on('error', () => {});
  socket.on('message', (data) => {
    const message = parseJson(data.toString());
    if (isRecord(message)) peer.onmessage?.(message as Message);
  });
  return peer;
}

/** The agent's own token goes on, so the filter lets in nobody whom the editor would not. */
export function filterConnection(socket: Socket, port: number, judge: Judge): void {
  function upgrade(request: IncomingMessage, _: unknown, head: Buffer): void {
    const headers = Object.fromEntries(
      Object.entries(request.headers).filter(([name]) => /^(x-|origin$|user-agent$)/.test(name)),
    );
    const protocols = request.headers['sec-websocket-protocol'] === 'mcp' ? ['mcp'] : [];
    const editor = new WebSocket(`ws://127.0.0.1:${port}/`, protocols, { headers, perMessageDeflate: false });
    editor.on('error', () => socket.destroy());
    socket.on('close', () => editor.terminate());
    editor.on('open', () =>
      new WebSocketServer({ noServer: true }).handleUpgrade(request, socket, head, (agent) =>
        relay(peerOf(agent, editor), peerOf(editor, agent), judge),
      ),
    );
  }
  createServer((_, response) => response.writeHead(426).end())
    .on('upgrade', upgrade)
    .emit('connection', socket);
  socket.resume();
}
