import { commandText, plainLine } from '../text/plain.ts';
import { escapeGlob } from './globs.ts';
import { isBelow } from './paths.ts';
import type { Allowance, Places } from './types.ts';

type Roots = Pick<Places, 'workspace' | 'home'>;

/** An absolute glob as people write it: from the workspace or from home, where it lies in one. */
export function shortGlob(glob: string, places: Roots): string {
  const [workspace, home] = [escapeGlob(places.workspace), escapeGlob(places.home)];
  if (workspace !== '/' && isBelow(glob, workspace)) {
    return glob.slice(workspace.length + 1).replace(/^(?=[~@!\s])/, './');
  }
  return home !== '/' && isBelow(glob, home) ? `~${glob.slice(home.length)}` : glob;
}

/** What a yes covers, to follow "allow": "commands that start with git commit". */
export function describeAllowance(allowance: Allowance, places: Roots): string {
  switch (allowance.kind) {
    case 'command':
      return `commands that start with ${commandText(allowance.words)}`;
    case 'write':
      return plainLine(`writes to ${shortGlob(allowance.glob, places)}`);
    case 'read':
      return plainLine(`reading ${shortGlob(allowance.glob, places)}, by any command`);
    case 'network':
      return allowance.address
        ? plainLine(`connections to ${allowance.address}:${allowance.port}`)
        : 'datagrams, name look-ups and connections from other machines';
    case 'online':
      return 'the network';
    case 'host':
      return plainLine(`connections to ${allowance.host}`);
    case 'socket':
      return plainLine(`connections to the socket ${allowance.path}`);
    case 'signal':
      return `signals to process ${allowance.pid}`;
    case 'mcp':
      return plainLine(`the MCP tool ${allowance.server}/${allowance.tool}`);
  }
}
