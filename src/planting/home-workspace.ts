// A workspace that holds the home folder. It can't go on record as a whole, so each part does when it is written.
import { RENAME_EXCHANGE } from '../broker/ledger.ts';
import type { Change } from '../broker/plugin.ts';
import { isFolder } from '../linux/files.ts';
import type { PolicyInput } from '../policy/input.ts';
import { isWithin } from '../policy/paths.ts';
import { createPolicy } from '../policy/policy.ts';
import type { Policy, Role } from '../policy/types.ts';
import { homeRecorder } from '../trust/writable.ts';

/** These bring no content. */
const EMPTY_HANDED = new Set(['mkdir', 'rmdir', 'unlink', 'times']);
/** No path lies below it. */
const NOWHERE = '/dev/null/workspace';

export class HomeWorkspace {
  private readonly elsewhere: Policy;
  private readonly ownFolder: string;
  private readonly recordPart: (path: string) => void;

  constructor(input: PolicyInput) {
    const { places } = input;
    this.elsewhere = createPolicy({
      ...input,
      scope: { only: [] },
      places: { ...places, workspace: NOWHERE, gitFolders: [] },
    });
    this.ownFolder = `${places.workspace}/.planguard`;
    this.recordPart = homeRecorder(places);
  }

  /** Whether a run could write it from any other workspace too, as it can a cache or its agent's state. */
  isFree(path: string, role: Role): boolean {
    const request = { kind: 'write', role, path, operation: 'open', exists: false, isFolder: false } as const;
    return isWithin(path, this.ownFolder) || this.elsewhere.judge(request).decision === 'allow';
  }

  /** Call it before the change is made. */
  record({ operation, path, other, status, flags = 0 }: Change, role: Role): void {
    const isOnFolder = status !== undefined && isFolder(status) && operation !== 'rename-to';
    if (EMPTY_HANDED.has(operation) || isOnFolder) return;
    const changesBoth = operation === 'link' || (operation === 'rename-to' && (flags & RENAME_EXCHANGE) !== 0);
    for (const one of other && changesBoth ? [path, other] : [path]) if (!this.isFree(one, role)) this.recordPart(one);
  }
}
