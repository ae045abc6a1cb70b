// Gives reading tools the scratch space that they need in a read-only mode, with no change to any of the user's files.
import type { Caller, PluginFactory, Substitute } from '../broker/plugin.ts';
import { atExecStop } from '../linux/exec-stop.ts';
import { AT_FDCWD, O, openAt } from '../linux/files.ts';
import { setStartVariables } from '../linux/start-environment.ts';
import { ERRNO } from '../linux/system.ts';
import { isWithin } from '../policy/paths.ts';
import type { WriteOperation } from '../policy/types.ts';
import { shippedRulesFolder } from '../runtime/folders.ts';
import { privateFile } from './private-file.ts';
import { PRIVATE_READER, privateWalFiles, readDatabase } from './sqlite.ts';
import { scratchFile, variablesFor } from './tools.ts';

const SQLITE_OPEN = O.O_RDWR;

export const scratchPlugin: PluginFactory = (host) => {
  const walFile = privateWalFiles((reader) => host.tell(PRIVATE_READER, reader));

  function logged(caller: Caller, path: string, operation: WriteOperation, answer: Substitute): Substitute {
    const reason = 'errno' in answer ? 'SQLite goes on to open it for reading' : 'the tool got private scratch space';
    const { pid, argv } = caller;
    host.log({ kind: 'write', decision: 'deny', quiet: true, pid, argv, path, operation, rule: 'scratch', reason });
    return answer;
  }

  function forTool(caller: Caller, operation: WriteOperation, path: string, exists: boolean): Substitute | undefined {
    const entry = host.policy.mode.restricted ? scratchFile(() => caller.argv, path) : undefined;
    if (!entry) return undefined;
    if (operation === 'open' || operation === 'truncate') {
      const fd = entry.discard ? openAt(AT_FDCWD, '/dev/null', O.O_RDWR) : privateFile();
      return logged(caller, path, operation, { fd });
    }
    // A tool that believes that it removed or moved a real file would say so.
    const isRemoval = operation === 'unlink' || operation === 'rmdir' || operation === 'rename-from';
    return isRemoval && exists ? undefined : logged(caller, path, operation, { value: 0 });
  }

  function forSqlite(caller: Caller, path: string, flags: number, exists: boolean): Substitute | undefined {
    if ((flags & (O.O_ACCMODE | O.O_TRUNC | O.O_APPEND | O.O_EXCL)) !== SQLITE_OPEN) return undefined;
    const fd = walFile(caller.pid, path, exists);
    if (fd !== undefined) return logged(caller, path, 'open', { fd });
    const isProbe = exists && host.policy.mode.restricted && readDatabase(path.replace(/-(wal|shm)$/, ''));
    return isProbe ? logged(caller, path, 'open', { errno: ERRNO.EROFS }) : undefined;
  }

  return {
    execAllowed(caller, exec) {
      if (!host.policy.mode.restricted || exec.role !== 'command') return undefined;
      const { temp, sharedTemps, workspace } = host.policyInput.places;
      const isWritable = (path: string) =>
        !isWithin(path, workspace) &&
        (isWithin(path, temp) || sharedTemps.some((folder) => isWithin(path, folder))) &&
        !isWithin(path, host.policyInput.places.home);
      const folders = { scratch: `${temp}/tool-caches`, rules: shippedRulesFolder };
      const variables = variablesFor(exec.request.argv, () => exec.env, folders, isWritable);
      if (variables.size === 0) return undefined;
      return atExecStop(caller.pid, caller.tid, (isStopped) => {
        if (isStopped) setStartVariables(caller.pid, exec.env, variables);
      });
    },

    substitute(caller, { operation, path, status, flags = 0 }) {
      const exists = status !== undefined;
      const forDatabase = operation === 'open' ? forSqlite(caller, path, flags, exists) : undefined;
      return forDatabase ?? forTool(caller, operation, path, exists);
    },

    substituteMissing: (caller, operation, path) => forTool(caller, operation, path, false),
  };
};
