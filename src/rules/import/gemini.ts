// Gemini CLI's policy files.
import * as z from 'zod/mini';
import { escapeGlob } from '../../policy/globs.ts';
import { parseToml } from '../toml.ts';
import { splitWords } from '../words.ts';
import { carry, type Imported } from './imported.ts';

const texts = z.optional(z.union([z.string(), z.array(z.string())]));
const shape = {
  toolName: texts,
  mcpName: z.optional(z.string()),
  commandPrefix: texts,
  decision: z.enum(['allow', 'deny', 'ask_user']),
  priority: z.optional(z.number()),
  modes: z.optional(z.array(z.string())),
  denyMessage: z.optional(z.string()),
  deny_message: z.optional(z.string()),
};
const ruleSchema = z.looseObject(shape);
const fileSchema = z.looseObject({ rule: z.array(ruleSchema) });

const SHELL_TOOL = 'run_shell_command';

/** Gemini's plan mode stands for the read-only modes, and its others for the writing ones. */
function modesOf(modes: string[] | undefined): string[] | undefined {
  if (!modes?.length) return undefined;
  return [
    ...(modes.includes('plan') ? ['ask', 'plan'] : []),
    ...(modes.some((mode) => mode !== 'plan') ? ['edit', 'build', 'agent'] : []),
  ];
}

function importRule(rule: z.output<typeof ruleSchema>, place: string): Imported[] {
  const decision = rule.decision === 'ask_user' ? 'prompt' : rule.decision;
  const leave = (left: string, source = place): Imported => ({ source: `${rule.decision}: ${source}`, decision, left });
  const condition = Object.keys(rule).find((key) => !Object.hasOwn(shape, key));
  if (condition) return [leave(`planguard has nothing like ${condition}`)];
  if (decision === 'allow' && rule.modes?.length && !rule.modes.includes('default')) {
    return [leave("it holds only in some of Gemini's modes")];
  }
  const shared = { modes: modesOf(rule.modes), reason: (rule.denyMessage ?? rule.deny_message)?.trim() || undefined };
  const tools = [rule.toolName ?? (rule.commandPrefix ? SHELL_TOOL : '*')].flat().map((name) => name.trim());

  return tools.flatMap((tool): Imported[] => {
    if (rule.mcpName && !rule.commandPrefix) {
      const name = [rule.mcpName.trim(), tool].map((part) => (part === '*' ? part : escapeGlob(part))).join('/');
      return [carry(`${rule.decision}: ${name}`, decision, { ...shared, tools: [name] })];
    }
    if (tool !== SHELL_TOOL) return [leave(`planguard has no rules for the tool "${tool}"`)];
    if (rule.commandPrefix === undefined)
      return [carry(`${rule.decision}: ${tool}`, decision, { ...shared, commands: [['*']] })];
    return [rule.commandPrefix].flat().map((given) => {
      const [prefix, words] = [given.trim(), splitWords(given)];
      if (typeof words === 'string' || /[$`\\]/.test(prefix)) return leave('it is not a plain command', prefix);
      return carry(`${rule.decision}: ${prefix}`, decision, { ...shared, commands: [words.map(escapeGlob)] });
    });
  });
}

export function importGemini(text: string, file: string): Imported[] {
  const { data, placeOf } = parseToml(text, file, fileSchema);
  const priorities = (allows: boolean) =>
    data.rule.filter((rule) => (rule.decision === 'allow') === allows).map((rule) => rule.priority ?? 0);
  const allowOutranks = Math.max(...priorities(true)) > Math.min(...priorities(false));
  return [
    ...data.rule.flatMap((rule, index) => importRule(rule, placeOf(['rule', index]))),
    ...(allowOutranks
      ? [{ source: 'priority', left: 'here a deny or prompt rule beats every allow. Use `except` to narrow one' }]
      : []),
    ...Object.keys(data).flatMap((key) => (key === 'rule' ? [] : [{ source: key, left: 'only [[rule]] is read' }])),
  ];
}
