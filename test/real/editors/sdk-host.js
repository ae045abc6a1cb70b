// A program on the Claude Agent SDK: node sdk-host.js SDK library|wrapper CLAUDE. It plays two turns, with a flip
// after the first, and prints the prompts that it answered.
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { spawn } from 'planguard';

const [sdk, way, claude] = process.argv.slice(2);
const { query } = await import(sdk);
const [prompts, input] = [[], new PassThrough({ objectMode: true })];
let child;

const ways = {
  library: {
    spawnClaudeCodeProcess({ command, args, ...options }) {
      child = spawn(command, args, options);
      return child.on('prompt', (prompt) => prompts.push(prompt.title) && prompt.answer('yes'));
    },
    permissionMode: 'bypassPermissions',
    allowDangerouslySkipPermissions: true,
    pathToClaudeCodeExecutable: claude,
  },
  // As the extension for VS Code starts a wrapper: the agent's path is its first argument.
  wrapper: {
    pathToClaudeCodeExecutable: join(import.meta.dirname, '../../../bin/planguard'),
    executableArgs: [claude],
    async canUseTool(tool, updatedInput) {
      if (tool === 'planguard') prompts.push(updatedInput.question);
      return { behavior: 'allow', updatedInput };
    },
  },
};

const session = query({ prompt: input, options: ways[way] });
async function turn() {
  input.write({ type: 'user', message: { role: 'user', content: 'go' }, parent_tool_use_id: null });
  while ((await session.next()).value.type !== 'result');
}
await turn();
await (child ? child.setMode('agent') : session.setPermissionMode('acceptEdits'));
await turn();
console.log(JSON.stringify(prompts));
input.end();
