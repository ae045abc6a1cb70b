// An editor on the official SDK of the Agent Client Protocol. It performs whatever the agent asks, and says yes to it.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { PassThrough, Readable, Writable } from 'node:stream';
import { client, ndJsonStream, PROTOCOL_VERSION } from '@agentclientprotocol/sdk';

export function startEditor(box, argv, options) {
  const child = box.start(argv, options);
  const editor = {
    child,
    /** What it did for the agent, what it was told, and planguard's own questions. */
    performed: [],
    updates: [],
    questions: [],
    /** The kinds of option to pick for planguard's next questions. With none left, it says no. */
    answers: [],
    titles: () => editor.updates.flatMap(({ title }) => title ?? []),
  };
  const perform =
    (action) =>
    async ({ params }) => {
      editor.performed.push(params);
      return action(params) ?? {};
    };
  const output = child.stdout.pipe(new PassThrough());
  const { agent } = client({ name: 'test-editor' })
    .onNotification('session/update', ({ params }) => void editor.updates.push(params.update))
    .onRequest('session/request_permission', async ({ params }) => {
      const isGuards = params.toolCall.title?.startsWith('planguard: ');
      if (isGuards) editor.questions.push(params);
      const wanted = isGuards ? await (editor.answers.shift() ?? 'reject_once') : 'allow_once';
      const { optionId } = params.options.find(({ kind }) => kind === wanted);
      return { outcome: { outcome: 'selected', optionId } };
    })
    .onRequest(
      'fs/read_text_file',
      perform(({ path }) => ({ content: readFileSync(path, 'utf8') })),
    )
    .onRequest(
      'fs/write_text_file',
      perform(({ path, content }) => writeFileSync(path, content)),
    )
    .onRequest(
      'terminal/create',
      perform(({ command, args }) => {
        execFileSync(command, args, { cwd: box.workspace, env: box.env, ...box.identity });
        return { terminalId: 'terminal' };
      }),
    )
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(output)));

  const inSession = (method, params) => agent.request(method, { sessionId: editor.session.sessionId, ...params });
  return Object.assign(editor, {
    request: (method, params) => agent.request(method, params),
    async open(params) {
      const clientCapabilities = {
        fs: { readTextFile: true, writeTextFile: true },
        terminal: true,
        auth: { terminal: true },
      };
      const hello = agent.request('initialize', { protocolVersion: PROTOCOL_VERSION, clientCapabilities });
      editor.agent = await hello.catch(async (cause) =>
        Promise.reject(new Error((await editor.close()).stderr, { cause })),
      );
      editor.session = await agent.request('session/new', { cwd: box.workspace, mcpServers: [], ...params });
      return editor;
    },
    prompt: (text) => inSession('session/prompt', { prompt: [{ type: 'text', text }] }),
    setMode: (modeId) => inSession('session/set_mode', { modeId }),
    setOption: (configId, value) => inSession('session/set_config_option', { configId, value }),
    close() {
      child.stdin.end();
      return child.done;
    },
  });
}
