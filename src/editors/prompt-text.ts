/** The first text of a message, which is a string or a list of blocks. */
export function firstText(content: unknown): string | undefined {
  const text = Array.isArray(content) ? content.find((block) => block?.type === 'text')?.text : content;
  return typeof text === 'string' ? text : undefined;
}
