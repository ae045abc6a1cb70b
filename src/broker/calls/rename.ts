// Renames. Moving a folder changes every path below it, so each of those is judged under both names.
import { readdirSync } from 'node:fs';
import { AT_FDCWD, firstName, identityOf, isFolder, secondName } from '../../linux/files.ts';
import { decodeName, fsPath } from '../../linux/names.ts';
import { ERRNO, NR, syscall } from '../../linux/system.ts';
import type { WriteRequest } from '../../policy/types.ts';
import type { Broker, CallHandler } from '../broker.ts';
import { type Call, Stop } from '../call.ts';
import { makeChange } from '../change.ts';
import { enforce } from '../decide.ts';
import { judgeWithGrant } from '../grants.ts';
import { RENAME_EXCHANGE } from '../ledger.ts';
import type { Change } from '../plugin.ts';
import { mustStayHidden } from '../read-verdict.ts';
import { isDots, resolveLeniently, type Target } from '../resolve.ts';
import { writeRequest } from '../write-verdict.ts';

const RENAME_NOREPLACE = 1;
/** A larger tree gets EXDEV, on which `mv` copies it file by file. */
const MAX_TREE = 200_000;

export function* entriesBelow(top: string): Generator<{ below: string; isFolder: boolean }> {
  const folders = [''];
  for (let count = 0, folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
    for (const entry of listFolder(top + folder)) {
      if (++count > MAX_TREE) throw new Stop(ERRNO.EXDEV);
      const below = `${folder}/${decodeName(entry.name)}`;
      if (entry.isDirectory()) folders.push(below);
      yield { below, isFolder: entry.isDirectory() };
    }
  }
}

function listFolder(path: string): { name: Buffer; isDirectory(): boolean }[] {
  try {
    return readdirSync(fsPath(path), { encoding: 'buffer', withFileTypes: true });
  } catch {
    throw new Stop(ERRNO.EXDEV);
  }
}

function checkHidden(call: Call, broker: Broker, from: Target, to: Target): void {
  if (!isFolder(from.status)) mustStayHidden(call, broker, from.path, to.path);
  else if (broker.floor && broker.policy.hiding().mayHideBelow(from.path)) {
    for (const { below, isFolder } of entriesBelow(from.path))
      if (!isFolder) mustStayHidden(call, broker, from.path + below, to.path + below);
  }
}

function checkTree(call: Call, broker: Broker, from: Target, to: Target): void {
  checkHidden(call, broker, from, to);
  if (!isFolder(from.status)) return;
  const sides: WriteRequest[] = [
    writeRequest(broker, call.caller, { operation: 'rename-from', path: from.path, status: from.status }, true),
    {
      ...writeRequest(broker, call.caller, { operation: 'rename-to', path: to.path, status: to.status }, true),
      exists: false,
    },
  ].filter((side) => !broker.policy.allowsAllBelow(side));
  if (sides.length === 0) return;
  for (const { below, isFolder } of entriesBelow(from.path)) {
    for (const side of sides) {
      const request = { ...side, path: side.path + below, isFolder, provisional: false };
      const verdict = judgeWithGrant(broker, call.caller, request);
      // Nothing would know to remove a provisional file that arrived inside a folder.
      if (verdict.provisional) throw new Stop(ERRNO.EXDEV);
      enforce(call, broker, request, verdict, ERRNO.EROFS);
    }
  }
}

function rename(call: Call, broker: Broker, source: [number, number], target: [number, number], flags: number): number {
  if (flags !== 0 && flags !== RENAME_NOREPLACE && flags !== RENAME_EXCHANGE) return -ERRNO.EINVAL;
  const [from, to] = [source, target].map(([dirfd, at]) => resolveLeniently(call, dirfd, call.text(at), 'entry')) as [
    Target,
    Target,
  ];
  if (isDots(from)) return -ERRNO.EBUSY;
  if (isDots(to)) return flags === RENAME_NOREPLACE ? -ERRNO.EEXIST : -ERRNO.EBUSY;
  if (from.nameTooLong || (from.status && to.nameTooLong)) return -ERRNO.ENAMETOOLONG;
  if (!from.status || (flags === RENAME_EXCHANGE && !to.status)) throw new Stop(ERRNO.ENOENT);
  if (flags === RENAME_NOREPLACE && to.status) return -ERRNO.EEXIST;
  const spelled = ({ name, endsWithSlash }: Target): string => (endsWithSlash ? `${name}/` : name);
  const perform = (): number =>
    syscall(
      NR.renameat2,
      from.folder,
      firstName.setName(spelled(from)),
      to.folder,
      secondName.setName(spelled(to)),
      flags,
    );
  // Between two names of one file, a rename does nothing.
  if (to.status && identityOf(to.status) === identityOf(from.status) && !from.endsWithSlash && !to.endsWithSlash)
    return 0;
  const changes: Change[] = [
    { operation: 'rename-from', path: from.path, status: from.status, other: to.path, flags },
    { operation: 'rename-to', path: to.path, status: to.status, other: from.path, flags },
  ];
  return makeChange(call, broker, changes, perform, () => {
    checkTree(call, broker, from, to);
    if (flags !== RENAME_EXCHANGE) return;
    // A swap also writes its source and takes its target away.
    for (const [operation, { path, status }, incoming] of [
      ['rename-to', from, to],
      ['rename-from', to, to],
    ] as const) {
      const request = writeRequest(broker, call.caller, { operation, path, status }, isFolder(incoming.status));
      enforce(call, broker, request, judgeWithGrant(broker, call.caller, request), ERRNO.EROFS);
    }
    checkTree(call, broker, to, from);
  });
}

export const renameCalls = {
  rename: (call, broker) => rename(call, broker, [AT_FDCWD, 0], [AT_FDCWD, 1], 0),
  renameat: (call, broker) => rename(call, broker, [call.args.int(0), 1], [call.args.int(2), 3], 0),
  renameat2: (call, broker) => rename(call, broker, [call.args.int(0), 1], [call.args.int(2), 3], call.args.int(4)),
} satisfies Record<string, CallHandler>;
