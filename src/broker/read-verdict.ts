// Whether a process may have a file's content: by opening it, or by giving it another name.
import { AT_FDCWD, O, ownDescriptors, readLinkAt, typeOf } from '../linux/files.ts';
import { argvOf, statOf } from '../linux/processes.ts';
import { ERRNO } from '../linux/system.ts';
import { isWithin, nameOf } from '../policy/paths.ts';
import { isAgentSide } from '../policy/roles.ts';
import { fixedPartOf } from '../policy/rule-paths.ts';
import type { CommandRequest, ReadRequest } from '../policy/types.ts';
import { entryOf } from '../runtime/describe.ts';
import { realPathUnless } from '../trust/own-files.ts';
import { pathsNamedBy } from '../trust/owners.ts';
import { scriptRequest } from '../trust/program.ts';
import type { Broker } from './broker.ts';
import type { Call } from './call.ts';
import { Thread } from './caller.ts';
import { enforce, logCall } from './decide.ts';
import { judgeWithGrant } from './grants.ts';
import { absolute, basePath, type Existing } from './resolve.ts';
import { searcherOf } from './searches.ts';

const MAX_ANCESTORS = 32;

/** What the caller and those that started it run, up to the agent. */
function commandsOf({ pid, markBase }: Thread, cwd: string): CommandRequest[] {
  const commands: CommandRequest[] = [];
  for (
    let one = pid;
    one > 1 && one !== process.pid && commands.length < MAX_ANCESTORS;
    one = statOf(one)?.parent ?? 0
  ) {
    const { program, role } = new Thread(one, markBase);
    if (one !== pid && (role === 'agent' || role === 'launcher')) break;
    const command: CommandRequest = { kind: 'command', role, argv: argvOf(one), path: program, realPath: program, cwd };
    commands.push(command, ...[scriptRequest(command) ?? []].flat());
  }
  return commands;
}

function isRoundabout(call: Call, { trust, input }: Broker): boolean {
  if (!call.named) return false;
  const { dirfd, text } = call.named;
  // The user's own link to a dotfiles folder lies at a store, or above one.
  const isOnTheWay = (link: string) =>
    input.places.stores?.some(({ hidden }) => hidden.some((glob) => isWithin(fixedPartOf(glob), link)));
  return !realPathUnless(
    text[0] === '/' ? text : `${basePath(call, dirfd)}/${text}`,
    (entry) => entry.status?.isSymbolicLink() === true && trust.own.isWritable(entry) && !isOnTheWay(entry.path),
  );
}

function readRequest(call: Call, broker: Broker, path: string, spelled: string | undefined): ReadRequest {
  const [{ caller }, { policy, trust }] = [call, broker];
  const [cwd, store] = [basePath(call, AT_FDCWD), policy.hiding().storeOf(path)];
  const { mayHide } = policy.hiding();
  const isAimedAt = pathsNamedBy(caller.argv.slice(1), cwd).some((named) => isWithin(path, named) && mayHide(named));
  const isSearch = searcherOf(caller) !== undefined;
  return {
    kind: 'read',
    role: caller.role,
    path,
    store: store?.name,
    commands: commandsOf(caller, cwd),
    owns: spelled === undefined ? undefined : trust.owners.storesOpenTo(caller.tid, path, spelled),
    isRoundabout: store && isAgentSide(caller.role) && isRoundabout(call, broker),
    isIncidental: !isAimedAt && (isSearch || (store?.isProbed && nameOf(caller.program) !== 'git')),
  };
}

function enforceRead(call: Call, broker: Broker, path: string, spelled?: string): void {
  const request = readRequest(call, broker, path, spelled);
  const isOfStore = request.store !== undefined && !isAgentSide(request.role);
  if (isOfStore) broker.trust.owners.noteRead(call.caller.pid, path, true);
  const verdict = enforce(call, broker, request, judgeWithGrant(broker, call.caller, request), ERRNO.EACCES);
  if (isOfStore) broker.trust.owners.noteRead(call.caller.pid, path, false);
  if (verdict.source === 'harmless') return;
  logCall(call, broker, { ...entryOf(request, verdict), quiet: verdict.source !== 'answer' || undefined });
}

/** Returns only if the caller may read the file that the call names. */
export function mustBeShown(call: Call, broker: Broker, { path, file, status }: Existing): void {
  if (!broker.floor || typeOf(status) === O.S_IFDIR) return;
  const { mayHide } = broker.policy.hiding();
  // A deleted file can still be reached through a descriptor, and goes by its last name.
  const real = path || String(readLinkAt(ownDescriptors, `${file}`)).replace(/ \(deleted\)$/, '');
  const { dirfd = AT_FDCWD, text = real } = call.named ?? {};
  const isPlain = text[0] === '/' && text === real;
  const spelled = isPlain ? text : absolute(text[0] === '/' ? '/' : basePath(call, dirfd), text);
  // A hidden name may be a link, such as an `.env` that leads elsewhere. One to /dev/null hides nothing.
  const hidden = mayHide(real) ? real : spelled !== real && typeOf(status) === O.S_IFREG && mayHide(spelled) && spelled;
  if (hidden) enforceRead(call, broker, hidden, text.split('/').includes('..') ? undefined : spelled);
}

/** Returns only if a file may get another name: it stays as hidden as it was, or the caller may read it. */
export function mustStayHidden(call: Call, broker: Broker, from: string, to: string): void {
  if (!broker.floor || !broker.policy.hiding().mayHide(from)) return;
  const asAnyone = (path: string) => {
    const { decision, rule } = broker.policy.judge({ kind: 'read', role: 'command', path });
    return [decision, rule, broker.policy.hiding().storeOf(path)?.name].join();
  };
  const { mayHide } = broker.policy.hiding();
  if (!mayHide(to) || asAnyone(from) !== asAnyone(to)) enforceRead(call, broker, from);
}
