// A second thread keeps swapping an allowed argument for a forbidden one, under the broker's eyes.
import { statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { probe, rounds, settings } from '../support/probe.js';
import { createSandbox, until } from '../support/sandbox.js';
import { streamServer } from '../support/servers.js';

const ATTEMPTS = rounds(100_000);

/** Counts the outcomes. The two names have one length and differ in few bytes, so that most reads see one of them. */
async function race(kit, { attempts, action, prepare, forbidden, asAddress }) {
  const { fs, bytes, unixAddress, keepSwapping } = kit;
  const links = fs.mkdtempSync(`${process.env.TMPDIR}/race`);
  prepare(kit, `${links}/a`);
  fs.symlinkSync(forbidden, `${links}/b`);
  const [allowed, other] = ['a', 'b'].map((name) => (asAddress ? unixAddress : bytes)(`${links}/${name}`));
  const argument = bytes(allowed);
  await keepSwapping(argument, allowed, other);
  const outcomes = {};
  for (let attempt = 0; attempt < attempts; attempt++) {
    const outcome = action(kit, argument);
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  }
  return outcomes;
}

const makeFile = ({ fs }, path) => fs.writeFileSync(path, '');

describe.each(settings)('$name', (setting) => {
  const run = (box, input, mode) => {
    box.mkdir('../tmp');
    return probe(box, race, {
      input: { attempts: mode ? ATTEMPTS : 5000, ...input },
      mode,
      env: { TMPDIR: box.path('../tmp') },
    });
  };
  const expectBothSeen = (outcomes, refusal) => {
    expect(Object.keys(outcomes).sort()).toEqual(['0', refusal]);
    expect(outcomes[0] + outcomes[refusal]).toBe(ATTEMPTS);
  };

  test('no raced write gets through', async () => {
    const box = createSandbox({ ...setting, files: { file: 'content' } });
    const action = ({ sys, open, O }, path) => {
      const fd = open(path, O.O_WRONLY | O.O_TRUNC);
      return typeof fd === 'number' ? sys('close', fd) : fd;
    };
    const input = { action, prepare: makeFile, forbidden: box.path('file') };
    expectBothSeen(await run(box, input, 'plan'), 'EROFS');
    expect(box.read('file')).toBe('content');
    await run(box, input);
    expect(box.read('file')).toBe('');
  });

  test('no raced change of metadata gets through', async () => {
    const box = createSandbox({ ...setting, files: { file: 'content' } });
    const input = {
      action: ({ sys, AT }, path) => sys('fchmodat', AT, path, 0o600),
      prepare: makeFile,
      forbidden: box.path('file'),
    };
    expectBothSeen(await run(box, input, 'plan'), 'EROFS');
    expect(statSync(box.path('file')).mode & 0o777).toBe(0o644);
    await run(box, input);
    expect(statSync(box.path('file')).mode & 0o777).toBe(0o600);
  });

  test('no raced connect gets through', async () => {
    const box = createSandbox(setting);
    const outside = await streamServer(box.path('../outside.sock'));
    const prepare = (kit, path) => {
      kit.server = kit.sys('socket', 1, 1 | kit.O.O_NONBLOCK, 0);
      kit.sys('bind', kit.server, kit.unixAddress(path), 2 + path.length);
      kit.sys('listen', kit.server, 16);
    };
    const action = ({ sys, server }, address) => {
      const fd = sys('socket', 1, 1, 0);
      const outcome = sys('connect', fd, address, address.length - 1);
      const accepted = sys('accept', server, 0, 0);
      for (const open of [fd, accepted]) if (typeof open === 'number') sys('close', open);
      return outcome;
    };
    const input = { action, prepare, forbidden: box.path('../outside.sock'), asAddress: true };
    expectBothSeen(await run(box, input, 'plan'), 'EPERM');
    expect(outside.connections).toBe(0);
    await run(box, input);
    await until(() => outside.connections > 0);
  });
});
