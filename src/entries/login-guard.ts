// An extension in pi's format. It stops a file tool that is aimed at one of the agent's logins.
import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { pathMatcher } from '../policy/path-map.ts';

interface ToolCall {
  toolName: string;
  input?: { path?: unknown };
}

interface Agent {
  on(event: 'tool_call', handler: (call: ToolCall, context: { cwd: string }) => object | undefined): void;
}

export function install(agent: Agent, { logins, reason }: { logins: string[]; reason: string }): void {
  const isLogin = pathMatcher(logins);
  const hasItsName = pathMatcher(logins.filter((glob) => !glob.endsWith('/**')).map((glob) => `/${basename(glob)}`));
  agent.on('tool_call', ({ toolName, input }, { cwd }) => {
    if (typeof input?.path !== 'string') return undefined;
    const text = input.path.replace(/^@/, '').replace(/^~(?=\/)/, homedir);
    const path = resolve(cwd, text.startsWith('file://') ? fileURLToPath(text) : text);
    // For a path that is missing, pi goes on to other spellings.
    const isAimed = existsSync(path)
      ? isLogin(realpathSync(path))
      : toolName !== 'write' && hasItsName(`/${basename(path)}`);
    return isAimed ? { block: true, reason } : undefined;
  });
}
