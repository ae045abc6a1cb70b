import type { CommandRequest } from '../policy/types.ts';

/** What `node /usr/bin/npm view x` stands for if its program is an interpreter: `/usr/bin/npm view x`. */
export function scriptRequest(request: CommandRequest): CommandRequest | undefined {
  const at = request.argv.findIndex((word, index) => index > 0 && !word.startsWith('-'));
  const script = request.argv[at];
  if (!script?.includes('/')) return undefined;
  const path = script.startsWith('/') ? script : `${request.cwd}/${script}`;
  return { ...request, argv: request.argv.slice(at), path, realPath: path };
}
