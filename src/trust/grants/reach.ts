// The files that one command's review rests on. A grant must not rest on one that a run could still change.

import { NotReading, quoted } from '../../policy/grammars/fault.ts';
import type { PolicyInput } from '../../policy/input.ts';
import { isWithin } from '../../policy/paths.ts';
import type { Policy, WriteRequest } from '../../policy/types.ts';
import type { Entry } from '../../runtime/real-place.ts';
import { statusOf } from '../../runtime/real-place.ts';
import { readWholeFile } from '../../runtime/regular-file.ts';
import { isLiteral, OwnFiles, realPathUnless } from '../own-files.ts';
import { fromFolder } from '../program.ts';

const MAX_FILE_BYTES = 1 << 20;

export interface Reach {
  readonly own: OwnFiles;
  /** The environment that the user started the run with. */
  readonly variables: Record<string, string | undefined>;
  readonly sharedTemps: string[];
  /** A file that was judged can be written in another mode, so the judgement ends with this one. */
  readonly dependsOnMode: boolean;
  /** Whether a file or folder, with whatever may lie in it, is the user's own. */
  isOwnPlace(path: string): boolean;
  /** Throws unless the present mode keeps the run from changing what the path leads to. */
  requireSettled(path: string): string;
  /** The text of such a file; undefined when there is none. */
  readSettled(path: string): string | undefined;
}

export function createReach(policy: Policy, input: PolicyInput, cwd: string): Reach {
  const { places } = input;
  const own = new OwnFiles(places, input);

  function isWritableNow({ path, status }: Entry): boolean {
    const isFolder = status?.isDirectory() ?? false;
    const operation = isFolder ? 'rename-from' : 'open';
    const request: WriteRequest = { kind: 'write', role: 'agent', path, operation, exists: !!status, isFolder };
    return (
      policy.judge(request).decision === 'allow' || policy.judge({ ...request, exists: false }).provisional === true
    );
  }

  // The way to the workspace may lead through a temp folder.
  const isOfProject = (path: string) => isWithin(path, places.workspace) || isWithin(places.workspace, path);
  const isUnsettled = (entry: Entry) => (!isOfProject(entry.path) && own.isRunsPlace(entry)) || isWritableNow(entry);

  const reach = {
    own,
    variables: places.variables,
    sharedTemps: places.sharedTemps,
    dependsOnMode: false,
    isOwnPlace: (path: string) => own.isPlace(path) && realPathUnless(path, isWritableNow) !== undefined,
    requireSettled(path: string) {
      const real = isLiteral(path) ? realPathUnless(fromFolder(cwd, path), isUnsettled) : undefined;
      if (real === undefined) throw new NotReading(`${quoted(path)} could change between the check and its use`);
      reach.dependsOnMode ||= own.file(fromFolder(cwd, path)) === undefined;
      return real;
    },
    readSettled(path: string) {
      const real = reach.requireSettled(path);
      if (real === '/dev/null') return '';
      // A refusal quotes what it finds there.
      if (policy.judge({ kind: 'read', role: 'command', path: real }).decision !== 'allow')
        throw new NotReading(`${quoted(path)} is hidden`);
      try {
        return statusOf(real) && new TextDecoder('utf-8', { fatal: true }).decode(readWholeFile(real, MAX_FILE_BYTES));
      } catch {
        throw new NotReading(`${quoted(path)} is not a readable file of UTF-8 text of up to 1 MB`);
      }
    },
  };
  return reach;
}
