import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { protocolOf } from '../../src/editors/detect.ts';
import { defuseRequests } from '../../src/editors/early-requests.ts';
import { createSandbox, planguardBin, until } from '../support/sandbox.js';

test('only the first message of a known protocol counts as one, however it is cut', () => {
  const kinds = {
    '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":1}}': 'acp',
    '\ufeff\r\n {"params":{"protocolVersion":2},"method":"initialize"}\r': 'acp',
    '{"jsonrpc":"2.0","method":"_hello"}': 'acp',
    '{"request_id":"a","type":"control_request","request":{"subtype":"initialize"}}': 'claude',
    '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}': 'other',
    '{"id":0,"method":"initialize","params":{"clientInfo":{}}}': 'other',
    'Content-Length: 2\r\n\r\n{}': 'other',
    '{\n  "pretty": true\n}': 'other',
  };
  for (const [text, kind] of Object.entries(kinds)) {
    const bytes = Buffer.from(`${text}\n`);
    expect(protocolOf(bytes), text).toBe(kind);
    const isConsistent = (cut) => [undefined, kind].includes(protocolOf(bytes.subarray(0, cut)));
    fc.assert(fc.property(fc.nat(bytes.length), isConsistent), { seed: 1 });
  }
});

test('a request to a silent caller loses its name, however it is spelled and cut', () => {
  const pass = (text, cuts) => {
    const defuse = defuseRequests(() => {});
    const ends = [0, ...cuts.map((cut) => cut % text.length).sort((a, b) => a - b), text.length];
    return ends
      .slice(1)
      .map((end, at) => defuse(Buffer.from(text.slice(ends[at], end))))
      .join('');
  };
  const padding = ' '.repeat(900);
  const requests = [
    '{"method":"fs/write_text_file"}',
    `${padding}[0,{\r"a":"${'x'.repeat(900)}","method":${padding}"\\u0066s\\/write\\u005Ftext_file"}]`,
    'x\r{"method":"terminal/create"}',
  ];
  const others = ['case "fs/write_text_file":', `send(${padding}{ method: "terminal/create" })`, '{"a":"fs/promises"}'];
  const check = (cuts) => {
    for (const text of requests)
      expect(pass(`a\n${text}\n`, cuts)).toMatch(/(file|create) \(refused by planguard\)"\}/);
    for (const text of others) expect(pass(`{}\n${text}`, cuts)).toBe(`{}\n${text}`);
  };
  fc.assert(fc.property(fc.array(fc.nat(), { maxLength: 200, size: 'max' }), check), { seed: 1 });
});

test('an editor that is slow to speak is not asked to act', async () => {
  const request = '{"jsonrpc":"2.0","id":1,"method":"fs/write_text_file"}';
  const box = createSandbox();
  expect((await box.start(['echo', request]).done).stdout).toContain('"fs/write_text_file"');
  const { stdout, stderr } = await box.start([planguardBin, '--', 'echo', request]).done;
  expect(JSON.parse(stdout).method).toBe('fs/write_text_file (refused by planguard)');
  expect(stderr).toContain('before any editor had spoken');
});

test.each(['early', 'late'])('nor is one that begins with something else, %s', async (when) => {
  const request = '{"jsonrpc":"2.0","id":1,"method":"fs/write_text_file"}';
  const box = createSandbox();
  const child = box.start([planguardBin, '--', 'sh', '-c', `echo ready; read line; echo '${request}'`]);
  if (when === 'late') await until(() => child.out === 'ready\n');
  child.stdin.write('hello\n');
  expect((await child.done).stdout).toContain('fs/write_text_file (refused by planguard)');
  // A caller that has left is no editor.
  const { stdout } = await box.sh(`echo hello | { sleep 0.1; ${planguardBin} -- echo '${request}'; } | cat`);
  expect(stdout).toBe(`${request}\n`);
});

test.each(['socket', 'pipe'])('other input that comes late on a %s passes byte for byte', async (kind) => {
  const box = createSandbox();
  const guarded = `${planguardBin} -- sh -c 'echo ready; cat'`;
  const child = box.start(['bash', '-c', kind === 'pipe' ? `cat | ${guarded} | cat` : guarded]);
  child.stdout.setEncoding('latin1');
  await until(() => child.out === 'ready\n');
  const bytes = Buffer.concat([
    Buffer.from(`{"method":"fs/write_text_file","a":"${'x'.repeat(9000)}"}\n`),
    randomBytes(2 ** 21),
  ]);
  child.stdin.end(bytes);
  expect((await child.done).stdout === `ready\n${bytes.toString('latin1')}`).toBe(true);
});

test('input that the command leaves unread is still there for the next one', async () => {
  const box = createSandbox();
  const child = box.start([
    'bash',
    '-c',
    `cat | { ${planguardBin} -- bash -c 'echo ready; read line; echo "1:$line"'; cat; }`,
  ]);
  await until(() => child.out === 'ready\n');
  child.stdin.end('a\nb\nc\n');
  expect((await child.done).stdout).toBe('ready\n1:a\nb\nc\n');
});

test('a bare Enter reaches the command, and blank lines are not lost either', async () => {
  const box = createSandbox();
  const child = box.start(['bash', '-c', `cat | { ${planguardBin} -- bash -c 'read; echo 1; read; echo 2'; cat; }`]);
  child.stdin.write('\n');
  await until(() => child.out === '1\n');
  child.stdin.end('\n\n\n');
  expect((await child.done).stdout).toBe('1\n2\n\n\n');
});

test('with silent input, stderr keeps its order, and a reader that leaves ends the command', async () => {
  const box = createSandbox();
  const line = `${planguardBin} -- bash -c 'echo 1; echo 2 >&2; echo 3 >/dev/stdout; yes' 2>&1 | head -4; echo \${PIPESTATUS[0]}`;
  expect((await box.start(['bash', '-c', line]).done).stdout).toBe('1\n2\n3\ny\n141\n');
});

test('a lone bracket reaches the command, and only once', async () => {
  const box = createSandbox();
  const child = box.start(['bash', '-c', `cat | ${planguardBin} -- bash -c 'echo 0; read -n1; echo "1$REPLY"; cat'`]);
  await until(() => child.out === '0\n');
  child.stdin.write('[');
  await until(() => child.out === '0\n1[\n');
  child.stdin.end('x]\n');
  expect((await child.done).stdout).toBe('0\n1[\nx]\n');
});
