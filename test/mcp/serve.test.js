import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serveTools } from '../../src/mcp/serve.ts';
import { connect } from './support.js';

/** An SDK client of the tools, whose calls wait until they are withdrawn. */
async function setUp(options) {
  const [stdin, stdout, signals] = [new PassThrough(), new PassThrough(), []];
  const call = (_name, _payload, signal) => {
    signals.push(signal);
    return new Promise((resolve) => signal.addEventListener('abort', () => resolve('too late')));
  };
  const served = serveTools({ input: stdin, output: stdout, closed: new AbortController().signal, call });
  return { client: await connect({ stdin, stdout }, options), stdin, served, signals };
}

const ASK = { name: 'ask_user', arguments: { question: 'Which?' } };

test.each([{}, { versionNegotiation: { mode: { pin: '2026-07-28' } } }])(
  'a waiting call reports progress, and can be withdrawn, with %j',
  async (options) => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => vi.useRealTimers());
    const { client, signals } = await setUp(options);
    const [withdrawal, onprogress] = [new AbortController(), vi.fn()];
    const asked = client.callTool(ASK, { signal: withdrawal.signal, onprogress });
    await vi.waitFor(() => expect(signals).toHaveLength(1));
    vi.advanceTimersByTime(10_000);
    await vi.waitFor(() => expect(onprogress).toHaveBeenCalledWith(expect.objectContaining({ progress: 1 })));
    withdrawal.abort();
    await expect(asked).rejects.toThrow();
    await vi.waitFor(() => expect([signals[0].aborted, vi.getTimerCount()]).toEqual([true, 0]));
  },
);

test('the end of the input withdraws what waits', async () => {
  const { client, stdin, served, signals } = await setUp();
  client.callTool(ASK).catch(() => {});
  await vi.waitFor(() => expect(signals).toHaveLength(1));
  stdin.end();
  await served;
  expect(signals[0].aborted).toBe(true);
  await client.close();
});
