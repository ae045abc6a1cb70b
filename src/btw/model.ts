// Asks through Anthropic's API.
import Anthropic from '@anthropic-ai/sdk';
import { maskSecrets } from '../audit/mask.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { plainLine, shorten } from '../text/plain.ts';
import type { Section } from './context.ts';
import { INSTRUCTIONS, questionText, sectionText } from './prompt.ts';

const MAX_TOKENS = 8192;
const TIMEOUT_MS = 120_000;

const ENDINGS: Record<string, string> = {
  max_tokens: 'The answer was cut off at its length limit. Ask a narrower question.',
  model_context_window_exceeded: "The answer was cut off: the model's context is full. Set btw.model to a larger one.",
  refusal: 'The model declined to answer.',
};

function explain(error: unknown, model: string, client: Anthropic): string {
  const host = URL.parse(client.baseURL)?.host ?? 'the API';
  if (error instanceof Anthropic.APIConnectionError) {
    return `can't reach ${host}. Check the network and ANTHROPIC_BASE_URL.`;
  }
  if (!(error instanceof Anthropic.APIError))
    return `the answer from ${host} broke off (${messageOf(error)}). Ask again.`;
  // An error in the middle of a stream has a type, but no status.
  const { type, message = error.message } = (error.error as { error?: Record<string, string> })?.error ?? {};
  const { status = 0 } = error;
  if (status === 429 || type === 'rate_limit_error') {
    const seconds = Number(error.headers?.get('retry-after'));
    return `your API key has hit its rate limit. Ask again in ${seconds > 0 ? `${Math.ceil(seconds)} s` : 'a minute'}.`;
  }
  if (status === 413 || /too long|context (window|length|limit)/i.test(message)) {
    return `the plan, diff and log are too long for ${model}. Set btw.model to a model with a larger context.`;
  }
  if (status === 401)
    return `${host} did not accept your API key. Correct ANTHROPIC_API_KEY, or unset it to ask the agent.`;
  if (status === 404) return `${host} has no model ${model}. Correct btw.model or --model.`;
  if (status >= 500 || type === 'overloaded_error' || type === 'api_error') {
    return `${host} is overloaded or failing (${status || type}). Ask again in a moment.`;
  }
  return `${host} refused the request (${status || type}): ${shorten(message, 300)}`;
}

export async function* askModel(
  model: string,
  sections: Section[],
  question: string,
  signal: AbortSignal,
): AsyncGenerator<string> {
  // Someone is waiting: they should hear of a limit at once, not after silent retries.
  const client = new Anthropic({ maxRetries: 0, timeout: TIMEOUT_MS, logLevel: 'off' });
  const content = sections.map((section) => ({
    type: 'text' as const,
    text: sectionText(section),
    ...(section.name !== 'screen' && { cache_control: { type: 'ephemeral' as const } }),
  }));
  let stopReason: string | null = null;
  try {
    const events = await client.messages.create(
      {
        model,
        max_tokens: MAX_TOKENS,
        stream: true,
        system: INSTRUCTIONS,
        messages: [{ role: 'user', content: [...content, { type: 'text', text: questionText(question) }] }],
      },
      { signal },
    );
    for await (const event of events) {
      if (event.type === 'content_block_delta' && event.delta.type === 'text_delta') yield event.delta.text;
      if (event.type === 'message_delta') stopReason = event.delta.stop_reason;
    }
    if (stopReason === null) throw new Error('it has no end');
  } catch (error) {
    if (signal.aborted) return;
    throw new Failure(plainLine(maskSecrets(explain(error, model, client))));
  }
  if (ENDINGS[stopReason]) yield `\n[${ENDINGS[stopReason]}]`;
}
