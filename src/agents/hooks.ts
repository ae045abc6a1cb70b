// Both ends of a hook: the command that the agent runs, and its handler in the supervisor.
import { callFromInside } from '../runtime/channel.ts';
import type { Run } from '../runtime/run.ts';
import type { Agent, HookAnswer, HookCall } from './agent.ts';
import type { HookEvent } from './hook-settings.ts';

interface HookReply extends HookAnswer {
  /** The agent enters or leaves its own plan mode. */
  ownPlan?: 'enter' | 'exit';
}

const joined = (texts: (string | undefined)[]): string | undefined => texts.filter(Boolean).join('\n') || undefined;

export function serveHooks(run: Run, agent: Agent): void {
  let sessionMode: string | undefined;

  function ownPlanStep(call: HookCall): HookReply['ownPlan'] {
    const { enter_plan, exit_plan } = agent.profile?.hooks ?? {};
    const isNewlyPlanning = call.sessionMode === 'plan' && sessionMode !== 'plan';
    sessionMode = call.sessionMode ?? sessionMode;
    if (call.tool !== undefined && call.tool === exit_plan) return 'exit';
    if (!isNewlyPlanning && (call.tool === undefined || call.tool !== enter_plan)) return undefined;
    sessionMode = 'plan';
    return 'enter';
  }

  run.onInside(
    'agents.hook',
    async ({ event, call }: { event: HookEvent; call: HookCall }, closed): Promise<HookReply> => {
      const isTurn = event === 'turn';
      if (isTurn) run.events.emit('userPrompt');
      const answers: HookAnswer[] = [];
      for (const handler of agent.hookHandlers[isTurn ? 'turn' : 'tool'])
        answers.push((await handler(call, closed)) ?? {});
      const ownPlan = ownPlanStep(call);
      return {
        // On entering, the mode is about to change, and the plan's own text says so.
        context: joined([isTurn && !ownPlan ? agent.turnText() : undefined, ...answers.map(({ context }) => context)]),
        deny: joined(answers.map(({ deny }) => deny)),
        allow: answers.some(({ allow }) => allow),
        ownPlan,
      };
    },
  );
}

async function followOwnPlan(
  reply: HookReply,
  input: { plan?: string; planFilePath?: string } = {},
): Promise<HookAnswer> {
  if (!reply.ownPlan || reply.deny) return reply;
  if (reply.ownPlan === 'enter') {
    return { ...reply, context: joined([reply.context, await callFromInside<string>('plan.ownEnter')]) };
  }
  const plan = { plan: input.plan, path: input.planFilePath };
  const review = await callFromInside<{ approved: boolean; text: string }>('plan.ownExit', plan);
  return review.approved ? { allow: true, context: joined([reply.context, review.text]) } : { deny: review.text };
}

/** Reads the agent's report from stdin, and gives the answer for stdout. Claude Code and Codex share the format. */
export async function runHook(event: HookEvent): Promise<string> {
  const { text } = await import('node:stream/consumers');
  const report = JSON.parse(await text(process.stdin));
  const call: HookCall = {
    tool: report.tool_name,
    input: report.tool_input,
    server: report.mcp_server?.name,
    sessionMode: report.permission_mode,
  };
  const reply = await callFromInside<HookReply>('agents.hook', { event, call });
  const { context, deny, allow } = await followOwnPlan(reply, report.tool_input);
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
