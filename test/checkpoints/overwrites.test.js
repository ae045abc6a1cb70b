// A look through all processes takes milliseconds, in which every call of the run waits.
import { closeSync, openSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { checkpointsPlugin } from '../../src/checkpoints/plugin.ts';
import { AT_FDCWD, O, statusAt } from '../../src/linux/files.ts';
import { emptyRules } from '../../src/policy/input.ts';
import { findPlaces, noAgentAccess } from '../../src/runtime/places.ts';
import { createSandbox } from '../support/sandbox.js';

test('to overwrite a file starts no search for who else has it open, until someone does', () => {
  const box = createSandbox({ files: { 'a.txt': 'a\n' } });
  const path = box.path('a.txt');
  const places = findPlaces(box.path('.'), box.path('../tmp'), []);
  const policyInput = { places, agent: noAgentAccess(), rules: emptyRules() };
  const host = { policy: { mode: { name: 'agent' } }, policyInput, tell() {}, log() {} };
  const store = { folder: box.path('../store'), root: places.workspace };
  const plugin = checkpointsPlugin(host, { store, limit: 2 ** 20 });
  const search = vi.spyOn(plugin.bell, 'search');
  const ringTwice = () => [0, 10].map((later) => plugin.bell.ring(Date.now() + later));

  const caller = { pid: process.pid, tid: process.pid };
  const change = { operation: 'open', path, status: statusAt(AT_FDCWD, path), flags: O.O_WRONLY | O.O_TRUNC };
  expect(plugin.beforeChange(caller, [change])).toBeUndefined();
  const written = openSync(path, 'w');
  plugin.onOpen(written, change.status, true);
  plugin.afterChange(caller, [change]);
  ringTwice();
  expect(search).not.toHaveBeenCalled();

  const other = openSync(path, 'r+');
  ringTwice();
  expect(search).toHaveBeenCalledOnce();
  for (const fd of [written, other]) closeSync(fd);
});
