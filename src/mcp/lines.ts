import { Failure } from '../runtime/failure.ts';

const NEWLINE = 0x0a;

/** MCP's stdio framing: one message a line. Each keeps its newline. */
export async function* linesOf(
  input: AsyncIterable<Buffer>,
  mostMegabytes: number,
  whose = 'an MCP',
): AsyncGenerator<Buffer> {
  let parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of input) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      yield Buffer.concat([...parts, chunk.subarray(start, end + 1)]);
      [parts, size, start] = [[], 0, end + 1];
    }
    parts.push(chunk.subarray(start));
    size += chunk.length - start;
    if (size > mostMegabytes * 2 ** 20)
      throw new Failure(`${whose} message is larger than ${mostMegabytes} MB. Ask for less at a time.`);
  }
}
