import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { createSandbox } from '../support/sandbox.js';

test('git saves its first login, and never loses another', async () => {
  const server = createServer(({ headers, url }, response) => {
    if (!headers.authorization) response.writeHead(401, { 'WWW-Authenticate': 'Basic realm=x' });
    response.end(url.includes('HEAD') ? 'ref: refs/heads/main\n' : '');
  }).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const box = createSandbox({ git: true });
  await box.sh('git config --global credential.helper store');
  async function logIn(user, before = '') {
    await box.guarded(`${before} git ls-remote http://${user}:dummy@127.0.0.1:${server.address().port}/r; true`, {
      mode: 'agent',
    });
    return (await box.sh('cat ~/.git-credentials')).stdout.match(/\w+(?=:dummy)/g);
  }
  expect(await logIn('a')).toEqual(['a']);
  expect(await logIn('b', 'STORE=~/.git-credentials')).toEqual(['b', 'a']);
  // Through a link of the run's, the file can't be read.
  await box.sh('ln -s ~ home; git config --global credential.helper "store --file $PWD/home/.git-credentials"');
  expect(await logIn('c')).toEqual(['b', 'a']);
});
