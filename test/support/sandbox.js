// A scratch home and workspace, and ways to run real processes in them. Under root they run as `nobody`.
import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inject, onTestFinished } from 'vitest';

export const installed = inject('installed');
export const planguardBin = join(installed, 'bin/planguard');
export const toolsFolder = process.env.PLANGUARD_TOOLS ?? '/var/tmp/planguard-tools';
export const isRoot = process.getuid() === 0;
/** For `describe.each`: the users that enforcement is tested as. */
export const users = isRoot ? [{ root: false }, { root: true }] : [{ root: false }];

const PATIENCE = Number(process.env.PLANGUARD_TEST_PATIENCE ?? 1);
const NOBODY = 65534;
const PATH = `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`;

export function hasProgram(...names) {
  return names.every((name) => PATH.split(':').some((folder) => fs.existsSync(join(folder, name))));
}

/** Polls until the check returns something truthy, and returns that. */
export async function until(check, what = String(check), timeout = 60_000 * PATIENCE) {
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(15)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`timed out waiting for ${typeof what === 'function' ? what() : what}`);
}

/** Every entry below a folder, with its mode and content. `times` adds what a mere touch would change. */
export function snapshot(folder, { skip = () => false, times = false } = {}) {
  const entries = {};
  const walk = (path, prefix) => {
    for (const bytes of fs.readdirSync(path, 'buffer')) {
      const [name, child] = [prefix + bytes.toString('latin1'), Buffer.concat([path, Buffer.from('/'), bytes])];
      if (skip(name)) continue;
      const stat = fs.lstatSync(child);
      const content = stat.isFile() ? createHash('sha1').update(fs.readFileSync(child)).digest('hex') : '';
      const target = stat.isSymbolicLink() ? fs.readlinkSync(child, 'latin1') : '';
      entries[name] = `${stat.mode.toString(8)} ${content}${target}${times ? ` ${stat.mtimeMs} ${stat.ctimeMs}` : ''}`;
      if (stat.isDirectory()) walk(child, `${name}/`);
    }
  };
  walk(Buffer.from(folder), '');
  return entries;
}

/** Call it inside a test: it is removed, and its processes are ended, when the test finishes. */
export function createSandbox({ root = false, container = false, files = {}, git = false } = {}) {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'pg-')));
  const [home, workspace] = [join(folder, 'home'), join(folder, 'work')];
  const identity = isRoot && !root ? { uid: NOBODY, gid: NOBODY } : {};
  const name = { GIT_AUTHOR_NAME: 'Test', GIT_COMMITTER_NAME: 'Test', EMAIL: 'test@example.invalid' };
  const env = { PATH, HOME: home, LANG: 'C.UTF-8', TERM: 'xterm-256color', GIT_CONFIG_NOSYSTEM: '1', ...name };
  const children = [];

  const box = {
    folder,
    home,
    workspace,
    env,
    identity,
    /** Relative paths start at the workspace. */
    path: (relative) => resolve(workspace, relative),
    read: (relative) => fs.readFileSync(box.path(relative), 'utf8'),
    exists: (relative) => fs.lstatSync(box.path(relative), { throwIfNoEntry: false }) !== undefined,
    mkdir(relative) {
      if (box.exists(relative)) return;
      box.mkdir(dirname(box.path(relative)));
      fs.mkdirSync(box.path(relative));
      box.own(relative);
    },
    write(relative, content, mode = 0o644) {
      box.mkdir(dirname(box.path(relative)));
      fs.writeFileSync(box.path(relative), content, { mode });
      box.own(relative);
      return box.path(relative);
    },
    own: (relative) => identity.uid && fs.lchownSync(box.path(relative), NOBODY, NOBODY),
    /** Writes the user's rules file; `version = 1` is added. */
    rules: (toml) => box.write(join(home, '.config/planguard/rules.toml'), `version = 1\n${toml}`),
    snapshot: (options) => snapshot(workspace, options),

    /** Starts a process. `child.out` and `child.err` grow as it writes; `child.done` gives the result. */
    start(argv, options = {}) {
      const wrapper =
        container && argv[0] === planguardBin
          ? [process.execPath, join(installed, 'test/support/as-container.cjs')]
          : [];
      const [program, ...args] = [...wrapper, ...argv];
      const child = spawn(program, args, { cwd: workspace, ...identity, ...options, env: { ...env, ...options.env } });
      Object.assign(child, { out: '', err: '' });
      child.stdin?.on('error', () => {});
      child.stdout?.setEncoding('utf8').on('data', (text) => (child.out += text));
      child.stderr?.setEncoding('utf8').on('data', (text) => (child.err += text));
      child.done = once(child, 'close').then(([status, signal]) => ({
        status,
        signal,
        stdout: child.out,
        stderr: child.err,
      }));
      children.push(child);
      return child;
    },
    run(argv, { input = '', ...options } = {}) {
      const child = box.start(argv, options);
      child.stdin?.end(input);
      return child.done;
    },
    /** A shell line, unguarded. */
    sh: (line, options) => box.run(['bash', '-c', line], options),
    planguard: (args, options) => box.run([planguardBin, ...args], options),
    /** A shell line under the guard. */
    guarded: (line, { mode = 'plan', flags = [], ...options } = {}) =>
      box.planguard(['--mode', mode, ...flags, '--', 'bash', '-c', line], options),
    /** A live run of a shell that takes lines: `await shell.send(line)` gives that line's status and output. */
    async shell({ mode = 'plan', flags = [], ...options } = {}) {
      const child = box.start([planguardBin, '--mode', mode, ...flags, '--', 'bash'], options);
      child.send = async (line) => {
        const [out, err] = [child.out.length, child.err.length];
        child.stdin.write(`${line}\nprintf '\\1%s\\1' $?; printf '\\1' >&2\n`);
        const ended = () => child.err.includes('\x01', err) && /^(.*)\x01(\d+)\x01/s.exec(child.out.slice(out));
        const [, stdout, status] = await until(ended, () => `${line}\n${child.err}`);
        return { status: Number(status), stdout, stderr: child.err.slice(err).replace('\x01', '') };
      };
      child.finish = () => {
        child.stdin.end();
        return child.done;
      };
      await child.send('true');
      return child;
    },
    /** The folder of the latest run. */
    runFolder() {
      const runs = join(home, '.local/state/planguard/runs');
      return join(runs, fs.readdirSync(runs).sort().at(-1));
    },
    /** Every record of the latest run, read from its file. */
    records: () => box.read(join(box.runFolder(), 'audit.jsonl')).split('\n').filter(Boolean).map(JSON.parse),
    /** The records of `planguard log --json`. */
    async log(...flags) {
      const { status, stdout, stderr } = await box.planguard(['log', '--json', ...flags]);
      if (status !== 0) throw new Error(stderr);
      return stdout.split('\n').filter(Boolean).map(JSON.parse);
    },
  };

  fs.chmodSync(folder, 0o755);
  box.own(folder);
  box.mkdir(home);
  box.mkdir(workspace);
  for (const [path, content] of Object.entries(files)) box.write(path, content);
  if (git) {
    const line = 'git init -q -b main && git add -A && git commit -q --allow-empty -m start';
    execFileSync('bash', ['-c', line], { cwd: workspace, env, ...identity });
  }
  onTestFinished(async () => {
    const running = children.filter((child) => child.pid && child.exitCode === null && child.signalCode === null);
    for (const child of running) child.kill('SIGKILL');
    // A killed run's watchdog holds the streams until it has ended the rest.
    await Promise.all(running.map((child) => Promise.race([child.done, sleep(3000 * PATIENCE, 0, { ref: false })])));
    if (!isRoot) execFileSync('bash', ['-c', 'chmod -R u+rwX "$0" 2>/dev/null; true', folder]);
    // A shell that was just hung up may still save its history.
    const remove = () => fs.promises.rm(folder, { recursive: true, force: true });
    await remove().catch(() => sleep(500).then(remove));
  });
  return box;
}
