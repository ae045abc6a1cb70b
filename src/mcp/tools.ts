// The tools that planguard offers the agent. Each only asks: the run's `request` handler checks and decides.
import type { Tool } from '@modelcontextprotocol/server';
import type { PlanTools } from '../plans/protocol.ts';

export interface PlanTool extends Pick<Tool, 'name' | 'description'> {
  request: Exclude<keyof PlanTools, 'plan.ownEnter' | 'plan.ownExit'>;
  properties: NonNullable<Tool['inputSchema']['properties']>;
  required?: string[];
}

const text = (description: string) => ({ type: 'string', description });

export const PLAN_TOOLS: PlanTool[] = [
  {
    name: 'enter_plan_mode',
    request: 'plan.enter',
    description:
      'Ask the user to switch to plan mode, where you can read and explore but change nothing. Planning is worth it ' +
      'when a task has several sound approaches, touches more than a few files, changes an interface, a schema or ' +
      'stored data, is hard to undo, or is unclear until you have read the code. It is not worth it for a question, ' +
      'a typo, a small fix with an evident cause, or steps that the user has already spelled out: just do those.',
    properties: { reason: text('One sentence for the user: why this task needs a plan.') },
  },
  {
    name: 'exit_plan_mode',
    request: 'plan.submit',
    description:
      'Submit your plan for the user to review, and get the decision. Call it once you have explored enough to name ' +
      'every file that will change; settle open choices with ask_user first. Do not call it after pure research, or ' +
      'when nothing has to change. Write Markdown with a title and these sections: Context; Steps (numbered); Files ' +
      '(paths or globs, one a line: after approval you can write only these); Verification (commands); and, if they ' +
      'matter, Risks and Rollback. If the user asks for changes, revise the plan and submit it again.',
    properties: {
      plan: text('The whole plan, in Markdown.'),
      path: text('Instead of `plan`: a plan file that you wrote. With neither, the one that you wrote last.'),
    },
  },
  {
    name: 'ask_user',
    request: 'plan.ask',
    description:
      'Ask the user one question and wait for the answer. Use it for a choice that shapes the work and that the code ' +
      "can't settle. Do not ask what you can find by reading, or whether the plan is fine: exit_plan_mode does that.",
    properties: {
      question: text('The question, with enough context to answer it at a glance.'),
      options: {
        type: 'array',
        description: 'Up to 9 answers, the one that you recommend first. The user can always type another.',
        maxItems: 9,
        items: {
          type: 'object',
          properties: { label: text('A few words.'), description: text('What follows from this choice.') },
          required: ['label'],
        },
      },
    },
    required: ['question'],
  },
  {
    name: 'complete_step',
    request: 'plan.step',
    description:
      'Record that a step of the approved plan is done. Call it as you finish each one: the user sees the progress, ' +
      'and a later run resumes from there.',
    properties: {
      step: { type: 'integer', minimum: 1, description: "The step's number in the plan, from 1." },
      note: text('Anything that went differently from the plan.'),
    },
    required: ['step'],
  },
  {
    name: 'request_scope',
    request: 'plan.scope',
    description:
      'Ask the user to add files to the approved plan, when the work needs one that it does not list. Ask before you ' +
      'write, for as little as will do. If the approach itself has changed, submit a new plan instead.',
    properties: {
      files: { type: 'array', items: { type: 'string' }, description: 'Paths or globs, relative to the workspace.' },
      reason: text('One sentence for the user: why the plan needs them.'),
    },
    required: ['files', 'reason'],
  },
  {
    name: 'status',
    request: 'plan.status',
    description:
      "Get the current mode, the plan's state, files and steps, and the user's latest decision. Call it after a " +
      'refusal, or when you are unsure what you may change: the user can switch the mode at any time.',
    properties: {},
  },
];
