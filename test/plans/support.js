import { expect } from 'vitest';
import { createSandbox } from '../support/sandbox.js';

export const PROJECT = {
  'src/a.js': 'a\n',
  'src/b.js': 'b\n',
  'README.md': 'read me\n',
  '.gitignore': 'dist/\n.env\n*.log\n',
};
export const PLAN_FILE = '.planguard/plans/fix.md';

export function planText({ files = ['src/a.js'], verify = 'grep -q fixed src/a.js', more = '' } = {}) {
  const list = files.map((file) => `- \`${file}\``).join('\n');
  return `# Fix a\n\n## Steps\n1. Change it\n2. Check it\n\n## Files\n${list}\n\n## Verification\n\`\`\`sh\n${verify}\n\`\`\`\n${more}`;
}

/** The shell line with which an agent writes its plan. */
export function writesPlan(text = planText(), file = PLAN_FILE) {
  return `mkdir -p .planguard/plans; echo ${Buffer.from(text).toString('base64')} | base64 -d > ${file}`;
}

export function createProject(files = {}) {
  return withPlanCommands(createSandbox({ git: true, files: { ...PROJECT, ...files } }));
}

export function withPlanCommands(box) {
  /** `planguard plan ...`, which must succeed. */
  box.plan = async (...args) => {
    const { status, stdout, stderr } = await box.planguard(['plan', ...args]);
    expect(status, stdout + stderr).toBe(0);
    return stdout;
  };
  box.planJson = async (...args) => JSON.parse(await box.plan('show', '--json', ...args));
  box.planEvents = async (...flags) =>
    (await box.log(...flags)).filter(({ kind }) => kind === 'plan').map(({ detail }) => detail.event);
  box.mode = async () => JSON.parse((await box.planguard(['status', '--json'])).stdout).mode;
  return box;
}

/** A live shell whose plan has been approved. */
export async function building(box, plan, options) {
  const shell = await box.shell(options);
  await shell.send(writesPlan(planText(plan)));
  await box.plan('approve', '--yes');
  return shell;
}

/** The shell line that calls one of the agent's tools, and prints the reply. */
export function callsTool(name, payload = {}) {
  const request = Buffer.from(`${JSON.stringify({ name: `plan.${name}`, payload })}\n`).toString('base64');
  const script = `const s = net.connect(process.env.PLANGUARD_SOCKET); s.write(Buffer.from("${request}", "base64")); s.pipe(process.stdout)`;
  return `node -e '${script}' </dev/null`;
}
