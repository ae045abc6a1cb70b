// Answers the agent's hooks. Claude Code and Codex share the format.
import { refusalLine } from '../runtime/describe.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import type { Agent, HookAnswer, HookCall } from './agent.ts';
import { fileTools, type HookEvent } from './hook-settings.ts';
import { type Connection, serveRelay } from './relay.ts';

interface Report {
  hook_event_name?: string;
  permission_mode?: string;
  tool_name?: string;
  tool_input?: HookCall['input'];
  prompt?: unknown;
  cwd?: unknown;
  mcp_server?: { name?: string };
}

/** Any command can send a report, and the terminal stands still while one is parsed. */
const MAX_BYTES = 4 * 2 ** 20;

const joined = (texts: (string | undefined)[]): string | undefined => texts.filter(Boolean).join('\n') || undefined;

/** A turn's report holds the user's whole message. The little that matters comes before it. */
function turnFieldsIn(start: string): Report {
  const found = ['hook_event_name', 'permission_mode'].map((key) => [
    key,
    new RegExp(`"${key}": ?"(\\w{1,64})"`).exec(start)?.[1],
  ]);
  return Object.fromEntries(found);
}

async function readReport(input: Connection['input'], event: HookEvent): Promise<Report> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of input) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BYTES) break;
  }
  const text = Buffer.concat(chunks).toString();
  if (size <= MAX_BYTES) return JSON.parse(text);
  if (event === 'turn') return turnFieldsIn(text);
  throw new Failure(`the request is larger than ${MAX_BYTES / 2 ** 20} MB. Send less.`);
}

export function serveHooks(run: Run, agent: Agent): void {
  let sessionMode: string | undefined;

  const { profile } = agent;
  const approval = profile?.hooks?.approval;

  /** Why the agent's own write was last refused, since its last file tool began. The tool itself sees only an errno. */
  let refused: string | undefined;
  run.events.on('refusal', ({ request, verdict, subject }) => {
    if (request?.kind === 'write' && request.role === 'agent')
      refused = refusalLine(subject, verdict, run.policy.mode.name);
  });

  async function onEdit(call: HookCall): Promise<HookAnswer | undefined> {
    if (!profile?.hooks || !fileTools(profile.hooks).includes(call.tool ?? '')) return undefined;
    const answer = (await import('./edits.ts')).judgeEdit(run, profile, call);
    refused = undefined;
    return answer;
  }
  agent.onHook('tool', async (call) => {
    const answer = await onEdit(call);
    return approval ? { deny: answer?.deny } : answer;
  });

  /** Whether the agent enters or leaves its own plan mode. */
  function ownPlanStep(call: HookCall): 'enter' | 'exit' | undefined {
    const { enter_plan, exit_plan } = agent.profile?.hooks ?? {};
    const isNewlyPlanning = call.sessionMode === 'plan' && sessionMode !== 'plan';
    sessionMode = call.sessionMode ?? sessionMode;
    if (call.tool !== undefined && call.tool === exit_plan) return 'exit';
    if (!isNewlyPlanning && (call.tool === undefined || call.tool !== enter_plan)) return undefined;
    sessionMode = 'plan';
    return 'enter';
  }

  async function answer(event: HookEvent, call: HookCall, connection: Connection): Promise<HookAnswer> {
    const isTurn = event === 'turn';
    if (isTurn) run.events.emit('userPrompt', call.prompt);
    const answers: HookAnswer[] = [];
    for (const handler of agent.hookHandlers[event]) answers.push((await handler(call, connection.closed)) ?? {});
    const ownPlan = ownPlanStep(call);
    // On entering, the mode is about to change, and the plan's own text says so.
    const context = joined([isTurn && !ownPlan ? agent.turnText() : undefined, ...answers.map((one) => one.context)]);
    const [deny, allow] = [joined(answers.map((one) => one.deny)), answers.some((one) => one.allow)];
    if (!ownPlan || deny) return { context, deny, allow };
    if (ownPlan === 'enter') return { allow, context: joined([context, await connection.call('plan.ownEnter')]) };
    const { plan, planFilePath: path } = Object(call.input);
    const review = await connection.call('plan.ownExit', { plan, path });
    return review.approved ? { allow: true, context: joined([context, review.text]) } : { deny: review.text };
  }

  async function outputFor(event: HookEvent, connection: Connection): Promise<string> {
    const report = await readReport(connection.input, event);
    const call: HookCall = {
      tool: report.tool_name,
      input: report.tool_input,
      server: report.mcp_server?.name,
      sessionMode: report.permission_mode,
      prompt: typeof report.prompt === 'string' ? report.prompt : undefined,
      folder: typeof report.cwd === 'string' ? report.cwd : undefined,
    };
    const failure = profile?.hooks?.failure;
    if (failure && report.hook_event_name === failure)
      return JSON.stringify({ hookSpecificOutput: { hookEventName: failure, additionalContext: refused } });
    if (approval && report.hook_event_name === approval) {
      const { deny, allow } = (await onEdit(call)) ?? {};
      const decision = deny ? { behavior: 'deny', message: deny } : allow ? { behavior: 'allow' } : undefined;
      return JSON.stringify({ hookSpecificOutput: { hookEventName: approval, decision } });
    }
    const { context, deny, allow } = await answer(event, call, connection);
    const decision = deny
      ? { permissionDecision: 'deny', permissionDecisionReason: deny }
      : allow && { permissionDecision: 'allow', updatedInput: report.tool_input };
    return JSON.stringify({
      hookSpecificOutput: {
        hookEventName: report.hook_event_name,
        additionalContext: context,
        ...(event === 'tool' && decision),
      },
    });
  }

  for (const event of ['turn', 'tool'] as const) {
    serveRelay(run, event, async (connection) => {
      const reply = await outputFor(event, connection).then(
        (output) => `answer\n${output}\n`,
        (error) => `failure\nplanguard: ${messageOf(error)}\n`,
      );
      connection.output.write(reply);
    });
  }
}
