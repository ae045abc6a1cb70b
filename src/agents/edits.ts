// Judges what an agent's file tool is about to change, before the agent asks the user about it. The broker still
// judges each write, so a wrong word here costs a question or a clear reason, never a file.
import { resolve } from 'node:path';
import { pathMatcher } from '../policy/path-map.ts';
import { isBelow, isWithin } from '../policy/paths.ts';
import { gitPartOf } from '../policy/scope.ts';
import type { Places, Verdict, WriteRequest } from '../policy/types.ts';
import { entryOf, refusalLine, subjectOf } from '../runtime/describe.ts';
import { resolveExisting } from '../runtime/places.ts';
import { statusOf } from '../runtime/real-place.ts';
import type { Run } from '../runtime/run.ts';
import { expandAll } from './access.ts';
import type { HookAnswer, HookCall } from './agent.ts';
import type { Profile } from './schema.ts';

const MAX_FILES = 200;
const MAX_PATH_LENGTH = 4096;
/** Codex reads a header whatever blanks stand around it. */
const PATCH_HEADER = /^\s*\*\*\* (Add File|Update File|Delete File|Move to):(.*)$/gm;

type Named = { name: string; isDeleted?: boolean };

function filesNamed(
  { tool = '', input }: HookCall,
  { edits = {}, patches = {} }: NonNullable<Profile['hooks']>,
): Named[] {
  const isPatch = Object.hasOwn(patches, tool);
  const text: unknown =
    isPatch || Object.hasOwn(edits, tool) ? Object(input)[(isPatch ? patches : edits)[tool] ?? ''] : 0;
  if (typeof text !== 'string') return [];
  if (!isPatch) return [{ name: text }];
  return [...text.matchAll(PATCH_HEADER)].map(([, verb, name = '']) => ({
    name: name.trim(),
    isDeleted: verb === 'Delete File',
  }));
}

function requestFor({ name, isDeleted }: Named, folder: string, { home }: Places): WriteRequest {
  const path = resolveExisting(
    resolve(
      folder,
      name.replace(/^~(?=\/)/, () => home),
    ),
  );
  const exists = statusOf(path) !== undefined;
  const operation = isDeleted ? 'unlink' : 'open';
  return { kind: 'write', role: 'agent', path, operation, exists, isFolder: false, truncates: true };
}

/** Only the broker knows which entries of a shared temp folder the run has made. */
function mayBeOwnTemp(path: string, { sharedTemps, workspace, home }: Places): boolean {
  return sharedTemps.some((temp) => isBelow(path, temp)) && ![workspace, home].some((own) => isWithin(path, own));
}

/** The user has said yes to it with the plan or `--only`, or planguard is about to ask. */
function isOurQuestion({ policy, policyInput: { places }, ui }: Run, path: string, { decision }: Verdict): boolean {
  if (decision === 'prompt') return ui.interactive;
  const isScoped = policy.mode.base === 'build' || policy.mode.base === 'edit';
  return isScoped && isBelow(path, places.workspace) && gitPartOf(path, places.gitFolders) === undefined;
}

export function judgeEdit(run: Run, { hooks, tool_rules = [] }: Profile, call: HookCall): HookAnswer | undefined {
  const { places } = run.policyInput;
  const named = hooks ? filesNamed(call, hooks) : [];
  const isSound = ({ name }: Named) => name !== '' && name.length <= MAX_PATH_LENGTH && !name.includes('\0');
  if (named.length === 0 || named.length > MAX_FILES || !named.every(isSound)) return undefined;
  const judged = named
    .map((file) => requestFor(file, call.folder ?? run.launch.cwd, places))
    .filter(({ path }) => !mayBeOwnTemp(path, places))
    .map((request) => ({ request, verdict: { ...run.policy.judge(request), quiet: false } }));

  const refusals = judged
    .filter(({ verdict }) => verdict.decision === 'deny')
    .map(({ request, verdict }) => {
      const [entry, subject] = [entryOf(request, verdict), subjectOf(request, places.workspace, places.home)];
      run.log({ ...entry, argv: [call.tool ?? ''], detail: { role: request.role } });
      run.events.emit('refusal', { entry: { ...entry, mode: run.policy.mode.name }, request, verdict, subject });
      return refusalLine(subject, verdict, run.policy.mode.name);
    });
  if (refusals.length > 0) return { deny: refusals.join('\n') };

  // The profile counts on the agent's own question for these.
  const isAgentsToAsk = pathMatcher(tool_rules.flatMap(({ paths }) => expandAll(paths, places)));
  const needsNoQuestion = ({ request: { path }, verdict }: (typeof judged)[number]) =>
    isOurQuestion(run, path, verdict) && !isAgentsToAsk(path);
  return { allow: call.sessionMode !== 'plan' && judged.length === named.length && judged.every(needsNoQuestion) };
}
