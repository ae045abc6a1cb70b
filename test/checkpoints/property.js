// The properties of rewind and apply. The quick tests take a few samples, and the real ones many.
import fc from 'fast-check';
import { expect } from 'vitest';
import { createSandbox } from '../support/sandbox.js';
import { operationsFor, performing, propose, succeed } from './support.js';

const TREES = 25;
const [start, changes] = [operationsFor(TREES, { planted: true }), operationsFor(TREES)];

async function plant(operations, root) {
  const box = createSandbox({ root });
  await box.sh(performing(box, operations));
  return box;
}

export function rewindRestores({ root, ...sampling }) {
  const property = fc.asyncProperty(start, changes, changes, fc.boolean(), async (planted, first, second, during) => {
    const box = await plant(planted, root);
    const atStart = box.snapshot();
    const shell = await box.shell({ mode: 'agent' });
    await shell.send(performing(box, first));
    const inBetween = box.snapshot();
    await succeed(box, 'checkpoint', 'between');
    await shell.send(performing(box, second));
    const atEnd = box.snapshot();
    expect(inBetween).not.toEqual(atStart);
    expect(atEnd).not.toEqual(inBetween);
    if (!during) await shell.finish();
    for (const [target, tree] of [
      [[], inBetween],
      [[], atEnd],
      [['start'], atStart],
    ]) {
      expect(await succeed(box, 'rewind', '--yes', ...target)).not.toMatch(/conflict|keep/);
      expect(box.snapshot()).toEqual(tree);
    }
    await shell.finish();
  });
  return fc.assert(property, { endOnFailure: true, ...sampling });
}

export function applyEqualsDoing({ root, ...sampling }) {
  const property = fc.asyncProperty(start, changes, async (planted, operations) => {
    const [direct, box] = await Promise.all([plant(planted, root), plant(planted, root)]);
    const before = box.snapshot({ times: true });
    const atStart = box.snapshot();
    await direct.sh(performing(direct, operations));
    await propose(box, performing(box, operations));
    expect(box.snapshot({ times: true })).toEqual(before);
    await succeed(box, 'apply', '--yes');
    expect(box.snapshot()).toEqual(direct.snapshot());
    expect(box.snapshot()).not.toEqual(atStart);
    await succeed(box, 'rewind', '--yes');
    expect(box.snapshot()).toEqual(atStart);
  });
  return fc.assert(property, { endOnFailure: true, ...sampling });
}
