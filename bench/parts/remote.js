// What a grant and scratch space cost, from inside one live run.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';

export const title = 'Remote commands and scratch space';

/** A bash that runs a line and resolves when it has ended with status 0. */
async function openShell(tools, prefix, env) {
  const [program, ...args] = [...prefix, 'bash'];
  const child = spawn(program, args, { cwd: tools.workspace, env, stdio: ['pipe', 'pipe', 'inherit'] });
  const send = async (line) => {
    child.stdin.write(`{ ${line}\n} >/dev/null; echo $?\n`);
    const [status] = await once(child.stdout, 'data');
    if (Number(status) !== 0) throw new Error(`${line.slice(0, 80)} ended with ${status}`);
  };
  await send('true');
  return { send, close: () => once(child.stdin.end() && child, 'close') };
}

export async function run(tools) {
  const server = createServer((_, response) => response.end('ok'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;

  // Stand-ins that do nothing, so that the figure is the check's own.
  const bin = join(tools.home, 'bin');
  mkdirSync(bin, { recursive: true });
  for (const name of ['psql', 'mariadb', 'uv']) tools.run(['cp', '/bin/true', join(bin, name)]);
  const large = `select * from t where ${Array.from({ length: 4000 }, (_, n) => `lower(a) = 'v${n}'`).join(' or ')}`;
  writeFileSync(join(tools.workspace, 'large.sql'), large);
  const rules = join(tools.scratch, 'rules.toml');
  writeFileSync(rules, `version = 1\n[[allow]]\nhost = "localhost:${server.address().port}"\n`);
  const env = { ...tools.env, PATH: `${bin}:${tools.env.PATH}` };
  const [plain, guarded] = [
    await openShell(tools, [], env),
    await openShell(tools, [tools.planguard, '--rules', rules, '--'], env),
  ];

  const rows = [];
  for (const [name, line] of [
    ['curl on loopback', `curl -s ${url}`],
    ['psql, one line', "psql -c 'select count(*) from users'"],
    ['psql, 85 KB', 'psql -c "$(< large.sql)"'],
    ['mariadb, one line', "mariadb -e 'select count(*) from users'"],
    ['mariadb, 85 KB', 'mariadb -e "$(< large.sql)"'],
    ['uv, its variables set', 'uv run x'],
  ]) {
    const first = await tools.time(() => guarded.send(line));
    const times = await tools.compare(
      { plain: () => plain.send(line), guarded: () => guarded.send(line) },
      { rounds: 21 },
    );
    const value = `+${tools.ms(times.guarded - times.plain)} (${tools.ratio(times.guarded, times.plain)}); first ${tools.ms(first)}`;
    rows.push({ name, value, target: '' });
  }
  await Promise.all([plain.close(), guarded.close()]);
  server.close();
  return rows;
}
