// Talks to a sandbox's live run as `planguard mode` does, without starting a process for each request.
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';

export function controlOf(box) {
  const folder = box.runFolder();
  writeFileSync(join(folder, 'proof-test'), '');
  const call = async (name, payload = {}) => {
    const descriptor = openSync(folder, 'r');
    const socket = connect(`/proc/self/fd/${descriptor}/planguard-control.sock`);
    socket.write(`${JSON.stringify({ name, payload, proof: 'proof-test' })}\n`);
    const { result, error } = await json(socket).finally(() => closeSync(descriptor));
    if (error) throw new Error(error);
    return result;
  };
  return { folder, call, mode: (mode) => call('mode', { mode }) };
}
