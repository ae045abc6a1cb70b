// Real work in agent mode leaves the same tree, and prints the same, as unguarded.
import { describe, expect, test } from 'vitest';
import { settings } from '../support/probe.js';
import { createSandbox, installed } from '../support/sandbox.js';

const DATE = '2024-02-01T10:00:00Z';
const range = (count) => [...Array(count).keys()];

const WORKLOADS = {
  'a local git clone': {
    prepare: `git init -q ../origin && cd ../origin && cp -r ${installed}/{src,rules} . && ln -s src link && git add -A && git commit -qm one && git gc -q`,
    line: 'git clone -q ../origin local && git clone -q "file://$PWD/../origin" remote && git -C local fsck && git -C remote log --oneline',
    // These hold inode numbers, or the sandbox's path.
    skip: /\.git\/(index|config|logs)/,
  },
  'an offline npm install': {
    prepare: `mkdir ../packs && for name in commander marked smol-toml diff; do tar czf ../packs/$name.tgz -C ${installed}/node_modules $name; done; echo '{"name":"app"}' > package.json`,
    line: 'npm install --offline --ignore-scripts --no-audit --no-fund --silent ../packs/*.tgz && echo "# hi" | npx --offline marked',
  },
  'make -j8': {
    files: {
      Makefile: `app: main.o parts.a\n\t$(CC) -o $@ $^\nparts.a: ${range(40)
        .map((n) => `part${n}.o`)
        .join(' ')}\n\tar rcsD $@ $^\n`,
      'main.c': `#include <stdio.h>\n${range(40)
        .map((n) => `int part${n}(void);`)
        .join('\n')}\nint main(void) { printf("%d\\n", ${range(40)
        .map((n) => `part${n}()`)
        .join('+')}); }\n`,
      ...Object.fromEntries(range(40).map((n) => [`part${n}.c`, `int part${n}(void) { return ${n}; }\n`])),
    },
    line: 'make -s -j8 && ./app',
  },
  'SQLite in WAL mode, with four writers': {
    line: `sqlite3 app.db 'PRAGMA journal_mode=WAL; CREATE TABLE t(n)'
      for writer in 1 2 3 4; do (for n in $(seq 25); do sqlite3 -cmd '.timeout 60000' app.db "INSERT INTO t VALUES ($n)"; done) & done; wait
      sqlite3 app.db 'PRAGMA integrity_check; SELECT count(*), sum(n) FROM t'`,
    // The order of the rows is up to the scheduler.
    skip: /^app\.db$/,
  },
  "planguard's own build": {
    prepare: `cp -r ${installed}/{src,rules,scripts,package.json} . && cp -r ${installed}/node_modules .`,
    line: 'npm run --silent build && node dist/main.cjs --version',
    // V8's compiled code differs from build to build.
    skip: /^node_modules|\.v8$/,
  },
};

describe.each(settings)('$name', (setting) => {
  test.each(Object.keys(WORKLOADS))('%s', async (name) => {
    const { files, prepare = 'true', line, skip } = WORKLOADS[name];
    const options = { env: { GIT_AUTHOR_DATE: DATE, GIT_COMMITTER_DATE: DATE } };
    const outcome = async (run) => {
      const box = createSandbox({ ...setting, files });
      expect((await box.sh(prepare, options)).status).toBe(0);
      return { ...(await run(box)), tree: box.snapshot({ skip: (path) => skip?.test(path) }) };
    };
    const expected = await outcome((box) => box.sh(line, options));
    expect(expected).toMatchObject({ status: 0, stdout: expect.stringMatching(/\S/) });
    expect(await outcome((box) => box.guarded(line, { ...options, mode: 'agent' }))).toEqual(expected);
  });
});
