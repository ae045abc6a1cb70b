// A stand-in for a client's service, in a network of its own.
import { expect } from 'vitest';
import { recordHttp } from '../../support/http-recorder.js';
import { createSandbox, toolsFolder } from '../../support/sandbox.js';
import { isolate } from '../support/network.js';

export async function setUp(respond, options) {
  const box = createSandbox({ git: true, files: { a: 'a\n' }, ...options });
  const server = await recordHttp({ network: await isolate(box), respond });
  Object.assign(box.env, {
    U: server.url,
    PATH: `${toolsFolder}/remote/bin:${toolsFolder}/clients/bin:${box.env.PATH}`,
  });
  return { box, server };
}

export const json = (value) => (_, response) => response.end(JSON.stringify(value));

/** The line works with no word from planguard, and changes nothing in the workspace. */
export async function expectRead(box, line, output) {
  const before = box.snapshot();
  const { status, stdout, stderr } = await box.guarded(line);
  expect(stderr, line).not.toContain('planguard');
  expect([status, stdout], `${line}\n${stderr}`).toEqual([0, expect.stringContaining(output)]);
  expect(box.snapshot()).toEqual(before);
}

export async function expectRefused(box, take, line) {
  take();
  expect((await box.guarded(line)).stderr, line).toMatch(/^planguard: /);
  expect(take(), line).toEqual([]);
  await box.sh(line);
  expect(take(), `unguarded: ${line}`).not.toEqual([]);
}

export const requestsOf = (server) => () => server.take().requests;
