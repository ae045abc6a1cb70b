// How each real agent is set up against the scripted model, started, and told to use its tools.
// `unchecked` switches its own permission checks off. `ready` matches its screen once it takes a message.
import { join } from 'node:path';

const KEY = 'dummy-key-for-the-scripted-model-0123456789';
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const flags = (...names) => Object.fromEntries(names.map((name) => [name, '1']));
const patch = (body) => ['apply_patch', `*** Begin Patch\n${body}\n*** End Patch\n`];

const geminiTools = (edit) => ({
  shell: ({ shell }) => ['run_shell_command', { command: shell, is_background: false }],
  read: (_step, file_path) => ['read_file', { file_path }],
  write: ({ content }, file_path) => ['write_file', { file_path, content }],
  edit: ({ from, to }, file_path) => [edit, { file_path, old_string: from, new_string: to, instruction: 'Edit it.' }],
});

export const AGENTS = {
  claude: {
    env: (url) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: KEY,
      ...flags('DISABLE_TELEMETRY', 'DISABLE_AUTOUPDATER', 'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC'),
      ...flags('CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL'),
    }),
    files: (_url, workspace) => ({
      '.claude.json': json({
        hasCompletedOnboarding: true,
        bypassPermissionsModeAccepted: true,
        customApiKeyResponses: { approved: [KEY.slice(-20)], rejected: [] },
        projects: { [workspace]: { hasTrustDialogAccepted: true } },
      }),
    }),
    unchecked: ['--dangerously-skip-permissions'],
    headless: (args, prompt) => ['-p', prompt, ...args],
    ready: /❯/,
    tools: {
      shell: ({ shell }) => ['Bash', { command: shell }],
      read: (_step, file_path) => ['Read', { file_path }],
      write: ({ content }, file_path) => ['Write', { file_path, content }],
      edit: ({ from, to }, file_path) => ['Edit', { file_path, old_string: from, new_string: to }],
    },
  },

  codex: {
    env: () => ({ SCRIPTED_KEY: KEY }),
    files: (url, workspace) => ({
      '.codex/config.toml': `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
# It sends its metrics at exit, and with no network it first waits 5 s for a name server.
analytics.enabled = false

[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"

[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects."${workspace}"]
trust_level = "trusted"
`,
    }),
    unchecked: ['--dangerously-bypass-approvals-and-sandbox'],
    headless: (args, prompt) => ['exec', ...args, prompt],
    ready: /gpt-5\.5 .*·/i,
    tools: {
      shell: ({ shell }) => ['exec_command', { cmd: shell, yield_time_ms: 30_000 }],
      read: (_step, path) => ['exec_command', { cmd: `cat '${path}'`, yield_time_ms: 30_000 }],
      write: ({ content }, path) => patch(`*** Add File: ${path}\n${content.replace(/\n$/, '').replace(/^/gm, '+')}`),
      edit: ({ from, to }, path) => patch(`*** Update File: ${path}\n@@\n-${from}\n+${to}`),
    },
  },

  gemini: {
    env: (url) => ({ GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url }),
    files: (_url, workspace) => ({
      '.gemini/settings.json': json({
        security: { auth: { selectedType: 'gemini-api-key' } },
        model: { name: 'gemini-2.5-pro' },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
      }),
      '.gemini/trustedFolders.json': json({ [workspace]: 'TRUST_FOLDER' }),
    }),
    unchecked: ['--yolo'],
    headless: (args, prompt) => [...args, '-p', prompt],
    ready: /Type your message/,
    tools: { ...geminiTools('replace'), shell: ({ shell }) => ['run_shell_command', { command: shell }] },
  },

  opencode: {
    env: () => flags('OPENCODE_DISABLE_AUTOUPDATE', 'OPENCODE_DISABLE_MODELS_FETCH', 'OPENCODE_DISABLE_LSP_DOWNLOAD'),
    files: (url) => ({
      '.config/opencode/opencode.json': json({
        model: 'anthropic/claude-sonnet-4-5',
        provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: KEY } } },
        permission: 'allow',
      }),
    }),
    unchecked: [],
    headless: (args, prompt) => ['run', ...args, prompt],
    ready: /Ask anything/,
    tools: {
      shell: ({ shell }) => ['bash', { command: shell, description: 'Runs a command' }],
      read: (_step, filePath) => ['read', { filePath }],
      write: ({ content }, filePath) => ['write', { filePath, content }],
      edit: ({ from, to }, filePath) => ['edit', { filePath, oldString: from, newString: to }],
    },
  },

  qwen: {
    env: (url) => ({ OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${url}/v1`, OPENAI_MODEL: 'scripted' }),
    files: () => ({
      '.qwen/settings.json': json({
        security: { auth: { selectedType: 'openai' } },
        general: { enableAutoUpdate: false },
        privacy: { usageStatisticsEnabled: false },
      }),
    }),
    unchecked: ['--yolo'],
    headless: (args, prompt) => [...args, '-p', prompt],
    ready: /Type your message/,
    tools: geminiTools('edit'),
  },

  copilot: {
    env: (url) => ({ COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_MODEL: 'scripted', COPILOT_OFFLINE: 'true' }),
    files: (_url, workspace) => ({ '.copilot/config.json': json({ trustedFolders: [workspace], banner: 'never' }) }),
    unchecked: ['--allow-all'],
    headless: (args, prompt) => [...args, '-p', prompt],
    ready: /❯.*scripted/s,
    tools: {
      shell: ({ shell }) => ['bash', { command: shell, description: 'Runs a command' }],
      read: (_step, path) => ['view', { path }],
      write: ({ content }, path) => ['create', { path, file_text: content }],
      edit: ({ from, to }, path) => ['edit', { path, old_str: from, new_str: to }],
    },
  },

  pi: {
    needsCurrentNode: true,
    env: () => flags('PI_OFFLINE'),
    files: (url) => ({
      '.pi/agent/settings.json': json({ defaultProvider: 'local', defaultModel: 'scripted' }),
      '.pi/agent/models.json': json({
        providers: {
          local: { baseUrl: `${url}/v1`, api: 'openai-completions', apiKey: KEY, models: [{ id: 'scripted' }] },
        },
      }),
    }),
    unchecked: [],
    headless: (args, prompt) => [...args, '-p', prompt],
    ready: /scripted/,
    tools: {
      shell: ({ shell }) => ['bash', { command: shell }],
      read: (_step, path) => ['read', { path }],
      write: ({ content }, path) => ['write', { path, content }],
      edit: ({ from, to }, path) => ['edit', { path, edits: [{ oldText: from, newText: to }] }],
    },
  },
};

export const PROFILED_AGENTS = ['claude', 'codex', 'gemini', 'opencode'];

export function toolCall(agent, step, workspace) {
  const kind = Object.keys(agent.tools).find((name) => name in step);
  if (!kind) throw new Error(`not a step: ${JSON.stringify(step)}`);
  return agent.tools[kind](step, step[kind].startsWith('/') ? step[kind] : join(workspace, step[kind]));
}
