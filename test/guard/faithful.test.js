// In agent mode the broker's result is the kernel's.
import { describe, expect, test } from 'vitest';
import { probe, rounds, settings } from '../support/probe.js';
import { createSandbox } from '../support/sandbox.js';

/** Makes seeded calls on a few names, in a new folder every so often. Returns each call's outcome, and each tree. */
function randomOperations({ sys, fs, O, AT, words, bytes }, { seed, count }) {
  let state = seed;
  const random = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const pick = (...choices) => choices[random(choices.length)];
  const maybe = (value, oneIn) => (random(oneIn) === 0 ? value : 0);
  const name = () => pick('a', 'b', 'c', 'd', 'a', 'b', 'é 名');
  const path = () =>
    pick(
      name,
      name,
      name,
      name,
      name,
      () => `${name()}/${name()}`,
      () => `${name()}/${name()}`,
      () => `${name()}/`,
      () => `./${name()}/.`,
      () => `${name()}/../${name()}`,
      () => `${process.cwd()}/${name()}`,
      () => `/proc/self/cwd//${name()}`,
      () => pick('', 'n'.repeat(256), `${name()}/${name()}/${name()}`),
    )();
  const mode = () => pick(0o755, 0o755, 0o700, 0o644, 0o666, 0o777, 0o500, 0o400, 0o2775, 0);
  let [held, top] = [[], -1];
  const fd = () => held[random(held.length + 1)] ?? 999;
  const base = () => pick(AT, AT, top);
  const time = () => words(1000 + random(9), pick(0, 5, 2 ** 30 - 2), 2000 + random(9), pick(0, 7));
  const operations = {
    openat: () => [
      base(),
      path(),
      pick(O.O_RDONLY, O.O_WRONLY, O.O_WRONLY, O.O_RDWR) |
        O.O_NONBLOCK |
        maybe(O.O_CREAT, 2) |
        maybe(O.O_CREAT, 2) |
        maybe(O.O_EXCL, 5) |
        maybe(O.O_TRUNC, 3) |
        maybe(O.O_APPEND, 4) |
        maybe(O.O_NOFOLLOW, 5) |
        maybe(0o2000000, 2),
      mode(),
    ],
    mkdirat: () => [base(), path(), mode()],
    mknodat: () => [base(), path(), pick(O.S_IFIFO, O.S_IFREG, O.S_IFREG) | mode(), 0],
    unlinkat: () => [base(), path(), maybe(0x200, 3)],
    renameat2: () => [base(), path(), base(), path(), pick(0, 0, 0, 1, 2)],
    linkat: () => [base(), path(), base(), path(), maybe(0x400, 2)],
    symlinkat: () => [pick(name(), name(), `${name()}/${name()}`, `${name()}/`), base(), path()],
    fchmodat: () => [base(), path(), mode()],
    fchmod: () => [fd(), mode()],
    fchownat: () => [base(), path(), pick(-1, process.getuid()), pick(-1, process.getgid(), 12), maybe(0x100, 2)],
    utimensat: () => pick([base(), path(), time(), maybe(0x100, 2)], [fd(), 0, time(), 0]),
    truncate: () => [path(), random(20)],
    setxattr: () => [path(), 'user.test', 'value', random(6), pick(0, 1, 2)],
    lremovexattr: () => [path(), 'user.test'],
    flock: () => [fd(), pick(1, 2, 8) | 4],
    umask: () => [pick(0o22, 0o77, 0, 0o27)],
  };
  const describeTree = (folder) => {
    fs.chmodSync(folder, 0o700);
    return fs
      .readdirSync(folder)
      .sort()
      .map((entry) => {
        const at = `${folder}/${entry}`;
        const stat = fs.lstatSync(at);
        const inside = stat.isDirectory() ? describeTree(at) : stat.isSymbolicLink() ? fs.readlinkSync(at) : stat.size;
        return [
          entry,
          stat.mode,
          stat.nlink,
          stat.uid,
          stat.gid,
          Math.min(stat.mtimeMs, 1e7),
          sys('lgetxattr', at, 'user.test', 0, 0),
          inside,
        ];
      });
  };
  const root = process.cwd();
  const results = [];
  for (let round = 0; results.length < count + round; round++) {
    sys('umask', 0o22);
    fs.mkdirSync(`${root}/${round}/in/in`, { recursive: true });
    process.chdir(`${root}/${round}/in/in`);
    top = sys('openat', AT, '.', O.O_DIRECTORY);
    for (let step = 0; step < 100; step++) {
      const call = pick('openat', 'openat', 'mkdirat', 'unlinkat', ...Object.keys(operations));
      const args = operations[call]();
      let outcome = sys(call, ...args);
      if (call === 'openat' && typeof outcome === 'number') {
        held.push(outcome);
        const flags = sys('fcntl', outcome, 3) & ~O.O_NOFOLLOW;
        outcome = `${flags} ${sys('fcntl', outcome, 1)} ${sys('write', outcome, bytes('data'), 4)}`;
      }
      const shown = args.map((value) =>
        typeof value === 'string'
          ? value.replace(root, '').slice(0, 30)
          : held.includes(value) || value === top
            ? 'fd'
            : Number(value),
      );
      results.push(`${round} ${call}(${shown}) = ${outcome}`);
    }
    for (const open of [...held, top]) sys('close', open);
    held = [];
    results.push(JSON.stringify(describeTree(`${root}/${round}`)));
  }
  return results;
}

describe.each(settings)('$name', (setting) => {
  test('100,000 random operations give the same results and trees as unguarded', { timeout: 900_000 }, async () => {
    const input = { seed: 1 + settings.indexOf(setting), count: rounds(100_000) };
    const [expected, guarded] = await Promise.all(
      [undefined, 'agent'].map((mode) => probe(createSandbox(setting), randomOperations, { input, mode })),
    );
    const different = expected.flatMap((line, index) => (line === guarded[index] ? [] : [[line, guarded[index]]]));
    expect(different.slice(0, 5)).toEqual([]);
    expect(expected.filter((line) => !line.includes('= E')).length).toBeGreaterThan(input.count / 4);
  });

  test('a FIFO with no reader holds up its writer alone, and a signal ends the wait', async () => {
    const line = `mkfifo p q; (echo sent > p; echo done > after) & echo other > file; cat file; test -e after || cat p; wait
      bash -c 'trap "trap : TERM; echo interrupted; exit" TERM; : > ready; echo x > q' 2>/dev/null &
      until [ -e ready ]; do sleep 0.05; done
      while sleep 0.3; kill $! 2>/dev/null; do :; done`;
    const expected = 'other\nsent\ninterrupted\n';
    expect((await createSandbox(setting).sh(line)).stdout).toBe(expected);
    expect((await createSandbox(setting).guarded(line, { mode: 'agent' })).stdout).toBe(expected);
  });

  test('that a path exists or is missing comes before a refusal', async () => {
    const box = createSandbox({ ...setting, files: { 'dir/file': '' } });
    const calls = ({ sys, open, AT, O }) => [
      sys('mkdirat', AT, 'dir', 0o755),
      open('dir/file', O.O_CREAT | O.O_EXCL | O.O_WRONLY),
      open('missing/file', O.O_CREAT | O.O_WRONLY),
      sys('unlinkat', AT, 'missing', 0),
      sys('renameat2', AT, 'missing', AT, 'dir/file', 0),
      open('dir', O.O_WRONLY),
    ];
    expect(await probe(box, calls, { mode: 'plan' })).toEqual([
      'EEXIST',
      'EEXIST',
      'ENOENT',
      'ENOENT',
      'ENOENT',
      'EISDIR',
    ]);
    expect(await box.log('--blocked')).toEqual([]);
  });

  test('an access time stays, truncate obeys its limit, and a folder of /proc takes a signal', async () => {
    const calls = async ({ sys, fs, open, O, words }) => {
      fs.writeFileSync('file', 'x');
      fs.utimesSync('file', 1e8, 2e8);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
      const { atimeMs } = fs.statSync('file');
      const signalled = sys('pidfd_send_signal', open(`/proc/${process.pid}`, O.O_DIRECTORY), 0, 0, 0);
      sys('prlimit64', 0, 1, words(9999, 9999), 0);
      return [atimeMs, signalled, sys('truncate', 'file', 9999), sys('truncate', 'file', 10_000)];
    };
    for (const mode of [undefined, 'agent'])
      expect(await probe(createSandbox(setting), calls, { mode })).toEqual([1e11, 0, 0, 'EFBIG']);
  });

  test('a caller with no descriptor to spare gets its error, and loses nothing', async () => {
    const box = createSandbox({ ...setting, files: { file: 'content' } });
    const calls = ({ sys, open, O, words }) => {
      sys('prlimit64', 0, 7, words(3, 3), 0);
      return [open('file', O.O_WRONLY | O.O_TRUNC), open('new', O.O_WRONLY | O.O_CREAT)];
    };
    for (const mode of [undefined, 'agent']) expect(await probe(box, calls, { mode })).toEqual(['EMFILE', 'EMFILE']);
    expect([box.read('file'), box.exists('new')]).toEqual(['content', false]);
  });

  test('under a storm of signals no call is done twice, or done and reported as failed', async () => {
    const storm = ({ sys, fs, AT, words }, count) => {
      process.on('SIGALRM', () => {});
      const action = words(0, 0, 0, 0);
      sys('rt_sigaction', 14, 0, action, 8);
      action[11] &= ~0x10; // SA_RESTART
      sys('rt_sigaction', 14, action, 0, 8);
      sys('setitimer', 0, words(0, 500, 0, 500), 0);
      const outcomes = Array.from({ length: count }, (_, index) => sys('mkdirat', AT, `${index}`, 0o755));
      sys('setitimer', 0, words(0, 0, 0, 0), 0);
      return outcomes.filter((outcome, index) => outcome !== (fs.existsSync(`${index}`) ? 0 : 'EINTR'));
    };
    expect(await probe(createSandbox(setting), storm, { input: rounds(3000), mode: 'agent' })).toEqual([]);
  });

  test('names that are not UTF-8 come through exactly', async () => {
    const line = String.raw`mkdir $'\xff\xfe' && cd $'\xff\xfe' && echo a > $'\xc3\x28\n' && mv $'\xc3\x28\n' $'\xed\xa0\x80' && ln -s $'\x80' $'\xef\xbf\xbd'`;
    const [plain, guarded] = [createSandbox(setting), createSandbox(setting)];
    await Promise.all([plain.sh(line), guarded.guarded(line, { mode: 'agent' })]);
    expect(Object.keys(plain.snapshot())).toHaveLength(3);
    expect(guarded.snapshot()).toEqual(plain.snapshot());
  });
});
