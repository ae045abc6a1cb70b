// The programs that planguard itself starts outside the guard: a pager, an editor, an opener. Each is the user's own.
import { accessSync, constants, existsSync } from 'node:fs';
import { parse } from 'shell-quote';
import { findPlaces } from '../runtime/places.ts';
import { ownEnvironment, withChanges } from './grants/environment.ts';
import { settleLibraries } from './libraries.ts';
import { OwnFiles } from './own-files.ts';
import { programOf, realFile } from './program.ts';

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export class OwnPrograms {
  private readonly own: OwnFiles;
  /** The environment to start them with. */
  readonly env: NodeJS.ProcessEnv;
  readonly searchPath: string;

  /** `trees` are those that the run in question works in. */
  constructor([workspace = '/nonexistent', ...readOnlyTrees]: string[]) {
    this.own = new OwnFiles({ ...findPlaces(workspace, '', []), readOnlyTrees });
    this.env = ownEnvironment(process.env, (path) => this.own.isPlace(path));
    this.searchPath = this.env.PATH as string;
  }

  /** What a shell with that PATH would start for a name or a full path, if it is the user's own, interpreter and all. */
  find(name: string, isInterpreter = false): string | undefined {
    const candidates = name.includes('/') ? [name] : this.searchPath.split(':').map((folder) => `${folder}/${name}`);
    const path = candidates.find((one) => one.startsWith('/') && isExecutable(one));
    const realPath = path && realFile(path);
    if (!path || !realPath) return undefined;
    const command = { kind: 'command' as const, argv: [name], path, realPath, cwd: '/' };
    const program = programOf(command);
    const next = program.shebang?.throughEnv ? program.shebang.interpreter : undefined;
    const isOwn =
      this.own.binaryOf(command, program) && (next === undefined || (!isInterpreter && this.find(next, true)));
    const changes = isOwn && settleLibraries(this.own, command, program, withChanges([], this.env));
    return typeof changes === 'object' && Object.keys(changes).length === 0 ? path : undefined;
  }

  /** Whether a line such as `$PAGER` starts only the user's own programs, and names no file that a run could write. */
  allowsLine(line: string): boolean {
    let isProgram = true;
    return parse(line, process.env).every((part) => {
      if (typeof part !== 'string') {
        isProgram ||= 'op' in part && /^(\|\|?|&&|;)$/.test(part.op);
        return true;
      }
      const word = part.replace(/^~(?=\/)/, () => process.env.HOME ?? '');
      if (isProgram && !/^(\w+=|exec$|env$)/.test(word)) {
        isProgram = false;
        return this.find(word) !== undefined;
      }
      const file = /(?:^|=)(\/.*)/s.exec(word)?.[1];
      return file === undefined || !existsSync(file) || this.own.file(file) !== undefined;
    });
  }
}
