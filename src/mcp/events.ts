// MCP's messages in a stream of server-sent events.

export function isEventStream(response: Response): boolean {
  return response.status === 200 && Boolean(response.headers.get('content-type')?.includes('text/event-stream'));
}

/** Puts what `change` returns in the place of each event, before the reader sees it. */
export function mapEvents(
  response: Response,
  change: (event: { type: string | undefined; data: string; text: string }) => string,
): Response {
  let pending = '';
  const events = new TransformStream<string, string>({
    transform(chunk, controller) {
      pending += chunk;
      const texts = chunk.includes('\n') ? pending.split(/\r?\n\r?\n/) : [pending];
      pending = texts.pop() as string;
      for (const text of texts) {
        const data = [...text.matchAll(/(?:^|\n)data: ?([^\r\n]*)/g)].map(([, line]) => line).join('\n');
        controller.enqueue(`${change({ type: /^event: ?(.*)/m.exec(text)?.[1], data, text })}\n\n`);
      }
    },
    flush: (controller) => controller.enqueue(pending),
  });
  const body = response.body?.pipeThrough(new TextDecoderStream()).pipeThrough(events);
  const mapped = new Response(body?.pipeThrough(new TextEncoderStream()), response);
  return Object.defineProperties(mapped, { url: { value: response.url }, redirected: { value: response.redirected } });
}
