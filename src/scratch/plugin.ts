// Gives tools the scratch space that they need, with no change to any of the user's files, and daemons of the run's own.
import { existsSync } from 'node:fs';
import type { Caller, Change, Exec, Substitute, TrustedPluginFactory } from '../broker/plugin.ts';
import { AT_FDCWD, O, openAt } from '../linux/files.ts';
import { ERRNO } from '../linux/system.ts';
import { isWithin } from '../policy/paths.ts';
import type { Places, Role, WriteOperation } from '../policy/types.ts';
import { shippedRulesFolder } from '../runtime/folders.ts';
import { copyGitIndex, isInWorkspaceRepository } from './git-index.ts';
import { linkInto } from './links.ts';
import { privateFile } from './private-file.ts';
import { PRIVATE_READER, privateWalFiles, readDatabase } from './sqlite.ts';
import { isDaemon, type Surroundings, scratchFile, startOf } from './tools.ts';

/** For a daemon of this run's own: below the ports that the kernel hands out. */
const RUN_PORT = 20_000 + (process.pid % 12_000);

function isInTemp(path: string, { temp, sharedTemps, workspace, home }: Places): boolean {
  const isIn = (folder: string) => isWithin(path, folder);
  return isIn(temp) || (sharedTemps.some(isIn) && !isIn(workspace) && !isIn(home));
}

export const scratchPlugin: TrustedPluginFactory = (host) => {
  const walFile = privateWalFiles((reader) => host.tell(PRIVATE_READER, reader));

  const indexCopies: string[] = [];

  function logged(caller: Caller, path: string, operation: WriteOperation, answer: Substitute): Substitute {
    const reason = 'errno' in answer ? 'SQLite only reads it then' : 'the tool got private scratch space';
    const { pid, argv } = caller;
    host.log({ kind: 'write', decision: 'deny', quiet: true, pid, argv, path, operation, rule: 'scratch', reason });
    return answer;
  }

  function forTool(
    caller: Caller,
    { operation, path, status }: Pick<Change, 'operation' | 'path' | 'status'>,
  ): Substitute | undefined {
    const entry = scratchFile(() => caller.argv, path);
    if (!entry || !(entry.everyMode || host.policy.mode.restricted)) return undefined;
    if (operation === 'open' || operation === 'truncate') {
      const fd = entry.discard ? openAt(AT_FDCWD, '/dev/null', O.O_RDWR) : privateFile();
      return logged(caller, path, operation, { fd });
    }
    // A tool that believes that it removed or moved a real file would say so.
    const isRemoval = operation === 'unlink' || operation === 'rmdir' || operation === 'rename-from';
    return isRemoval && status && !entry.replaces ? undefined : logged(caller, path, operation, { value: 0 });
  }

  function forSqlite(caller: Caller, { operation, path, status, flags = 0 }: Change): Substitute | undefined {
    const database = path.replace(/-(wal|shm)$/, '');
    const isOpen = operation === 'open' && (flags & (O.O_ACCMODE | O.O_TRUNC | O.O_APPEND | O.O_EXCL)) === O.O_RDWR;
    const fd = isOpen ? walFile(caller.pid, path, status !== undefined) : undefined;
    if (fd !== undefined) return logged(caller, path, operation, { fd });
    // SQLite tries to open each file for writing, and to give the side files the database's owner and mode.
    const isProbe = isOpen || (database !== path && (operation === 'chown' || operation === 'chmod'));
    const isQuiet = isProbe && status && host.policy.mode.restricted && readDatabase(database);
    return isQuiet ? logged(caller, path, operation, { errno: ERRNO.EROFS }) : undefined;
  }

  function surroundingsOf(exec: Exec, role: Role): Surroundings {
    const { places } = host.policyInput;
    const { temp, home } = places;
    const scratch = `${temp}/tool-caches`;
    const isReadOnly = host.policy.mode.restricted && role === 'command';
    const cache = isReadOnly ? scratch : places.variables.XDG_CACHE_HOME || `${home}/.cache`;
    return {
      isReadOnly,
      names: { scratch, temp, home, cache, cwd: exec.command.cwd, rules: shippedRulesFolder, port: `${RUN_PORT}` },
      variable: (name) => exec.env.find((entry) => entry.startsWith(`${name}=`))?.slice(name.length + 1),
      isWritable: (path) => isInTemp(path, places),
      isInHome: (path) => existsSync(`${home}/${path}`),
      copyGitIndex: () => copyGitIndex(exec.command.cwd, places, indexCopies),
      gitObjects: () =>
        isInWorkspaceRepository(exec.command.cwd, places) ? `${places.gitFolders.at(-1)}/objects` : undefined,
      linkInto: (name, from, entries) => linkInto(`${scratch}/${name}`, from, entries),
    };
  }

  return {
    startFor: (exec, role) =>
      role === 'command' || role === 'helper'
        ? startOf(exec.command.argv, () => surroundingsOf(exec, role))
        : undefined,

    isDisposable: ({ argv }) => isDaemon(argv),

    substitute: (caller, change, isRefused) => {
      if (isRefused) return forSqlite(caller, change) ?? forTool(caller, change);
      return scratchFile(() => caller.argv, change.path)?.unasked ? forTool(caller, change) : undefined;
    },

    substituteMissing: (caller, operation, path) =>
      isInTemp(path, host.policyInput.places) ? undefined : forTool(caller, { operation, path, status: undefined }),
  };
};
