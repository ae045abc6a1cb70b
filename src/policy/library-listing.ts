// ldd starts glibc's loader on a file, with a variable that makes it list the file's libraries and run nothing.
import { nameOf } from './paths.ts';
import type { CommandRequest, Policy, Verdict } from './types.ts';

/** What only the mode refused is judged as `ld.so --list`, which does the same. That gives it no grant. */
export function asLibraryListing(
  policy: Pick<Policy, 'judge'>,
  request: CommandRequest,
  env: () => string[],
  verdict: Verdict,
): Verdict {
  if (verdict.decision === 'allow' || verdict.source !== 'mode') return verdict;
  if (!nameOf(request.realPath).startsWith('ld-linux') || !env().includes('LD_TRACE_LOADED_OBJECTS=1')) return verdict;
  const listing = policy.judge({ ...request, argv: request.argv.toSpliced(1, 0, '--list') });
  return listing.decision === 'allow' && !listing.grant ? listing : verdict;
}
