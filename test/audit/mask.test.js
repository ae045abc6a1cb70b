import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { holdsSecrets, maskSecrets, maskTokens } from '../../src/audit/mask.ts';

const S = 'Zq7hunter2xK';
const filler = 'aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6';
const quote = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

const carriers = (secret) => [
  ['git', 'clone', `https://bob:${secret}@example.invalid/r.git`],
  ['psql', `postgres://app:${secret}@db:5432/app`],
  ['redis-cli', '-u', `redis://:${secret}@cache`],
  ['curl', '-H', `Authorization: Bearer ${secret}`, 'example.invalid'],
  ['curl', '-H', `X-Api-Key: ${secret}`],
  ['curl', '-H', `PRIVATE-TOKEN: ${secret}`],
  ['curl', '-H', `Cookie: a=1; sid=${secret}`],
  ['curl', '-u', `bob:${secret}`],
  ['curl', '-su', `bob:${secret}`],
  ['curl', `-ubob:${secret}`],
  ['curl', `--user=bob:${secret}`],
  ['curl', `https://example.invalid/?a=1&access_token=${secret}&b=2`],
  ['curl', `https://example.invalid/?key=${secret}`],
  ['curl', '-d', `{"user":"bob","password":"${secret}"}`],
  ['git', '-c', `http.extraHeader=Authorization: Basic ${secret}`, 'fetch'],
  ['env', `PGPASSWORD=${secret}`, 'psql'],
  ['env', `AWS_SECRET_ACCESS_KEY=${secret}`, 'aws'],
  ['env', `STRIPE_KEY=${secret}`, 'app'],
  ['docker', 'run', '-e', `DB_PASS=${secret}`, 'app'],
  ['tool', '--token', secret],
  ['tool', `--api-key=${secret}`],
  ['tool', '--client-secret', secret],
  ['java', `-Ddb.password=${secret}`],
  ['/usr/bin/mysql', '-u', 'root', `-p${secret}`],
  ['sshpass', '-p', secret, 'ssh', 'host'],
  ['docker', 'login', '-u', 'bob', '-p', secret],
  ['redis-cli', '-a', secret, 'ping'],
  ['npm', 'config', 'set', '//registry.invalid/:_authToken', secret],
  ['aws', 'configure', 'set', 'aws_secret_access_key', secret],
  ['kubectl', 'create', 'secret', 'generic', 'x', `--from-literal=db=${secret}`],
  ['psql', '-c', `alter user bob password '${secret}'`],
  ['psql', `host=db password=${secret} user=bob`],
  ['python3', '-c', `connect(password="${secret}")`],
  ['python3', '-c', `api_key = '${secret}'`],
];

describe.each(carriers(S).map((argv) => [argv.join(' '), argv]))('%s', (_, argv) => {
  const line = argv.map(quote).join(' ');
  test.each([
    ['as argv', argv],
    ['in a shell line', ['bash', '-c', `cd app && ${line} | head`]],
    ["in an agent's wrapper script", ['bash', '-c', '-l', `source snapshot.sh && eval ${quote(line)} < /dev/null`]],
  ])('is masked %s', (_, words) => {
    const masked = maskSecrets(words);
    expect(masked.join(' ')).not.toContain(S);
    expect(masked.join(' ')).toContain(argv[0]);
    expect(masked).toHaveLength(words.length);
  });
});

test.each([
  `ghp_${filler}`,
  `github_pat_${filler}`,
  `glpat-${filler}`,
  `sk-ant-api03-${filler}`,
  `sk-${filler}`,
  `xoxb-12-${filler}`,
  `AKIA${filler.slice(0, 16).toUpperCase()}`,
  `npm_${filler}`,
  `eyJ${filler}.eyJ${filler}.${filler}`,
])('a token is known by its shape: %s', (token) => {
  expect(maskSecrets(['echo', token, `x ${token} y`])).toEqual(['echo', '***', 'x *** y']);
  expect(maskTokens(`/tmp/${token}/a`)).toBe('/tmp/***/a');
});

test.each([
  ['https://bob:p@ss:w0rd@example.invalid/a@b', 'https://bob:***@example.invalid/a@b'],
  ['https://bob:ab/cd+ef@example.invalid/r', 'https://bob:***@example.invalid/r'],
  [`https://${filler}@example.invalid/r`, 'https://***@example.invalid/r'],
  [`https://${filler}:x-oauth-basic@example.invalid/r`, 'https://***:***@example.invalid/r'],
  ['PASSWORD="two words" make', 'PASSWORD="***" make'],
  [`TOKEN=${S} rm -rf build; ls`, 'TOKEN=*** rm -rf build; ls'],
  [`aws_secret_access_key = ${S}\r\nregion = x`, 'aws_secret_access_key = ***\r\nregion = x'],
  [
    `-----BEGIN RSA PRIVATE KEY-----\n${filler}\n-----END RSA PRIVATE KEY-----`,
    '-----BEGIN RSA PRIVATE KEY-----***-----END RSA PRIVATE KEY-----',
  ],
])('only the secret goes: %j', (text, masked) => expect(maskSecrets(text)).toBe(masked));

test('a whole word is one value', () => {
  expect(maskSecrets(['tool', '--password=two words', 'next'])).toEqual(['tool', '--password=***', 'next']);
});

test.each([
  'git log --author=bob --oneline -p src/auth.ts',
  'grep -rn password src/token.ts',
  'mkdir -p build/out',
  'docker run -p 8080:80 -u 1000:1000 app',
  'curl http://localhost:3000/users/@me',
  'git clone ssh://git@example.invalid:22/r.git',
  'tool --max-tokens 100 --tokenizer=bpe --no-auth serve',
  'docker login --password-stdin registry.invalid',
  'env PWD=/home/bob OLDPWD=/home ls',
  'mysql -p -u root app',
  'git checkout task-0123456789abcdefghijklmnop',
  'gh auth status',
  'cp -pr src lib',
  'pytest tests/test_auth.py::test_token',
])('ordinary commands stay readable: %s', (line) => {
  expect(maskSecrets(line.split(' '))).toEqual(line.split(' '));
  expect(maskSecrets(line)).toBe(line);
});

test.each(['TOKEN=$(cat file) make', 'curl -H "Authorization: Bearer $TOKEN" x', 'const token = await next();'])(
  'code that only names a secret stays: %s',
  (line) => expect(maskSecrets(line)).toBe(line),
);

test('files of secrets are known by name', () => {
  const secret = ['.env', 'app/.env.local', 'prod.env', 'tls/server.KEY', '.ssh/id_ed25519', 'config/secrets.yml'];
  const others = ['.env.example', 'src/env.ts', 'src/secrets.ts', 'id_ed25519.pub', '.env.d/readme.md'];
  expect([...secret, ...others].filter(holdsSecrets)).toEqual(secret);
});

test('any secret is masked in any carrier', () => {
  const secrets = fc.stringMatching(/^[A-Za-z0-9][A-Za-z0-9_.+%!*^~=-]{11,40}$/);
  fc.assert(
    fc.property(secrets, fc.nat(), (secret, pick) => {
      const argv = carriers(secret).at(pick % carriers('').length);
      expect(maskSecrets(argv).join(' ')).not.toContain(secret.slice(-8));
      expect(maskSecrets(argv.map(quote).join(' '))).not.toContain(secret.slice(-8));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test.each([
  'a',
  'token=',
  '://a:',
  '--',
  ' -p',
  'eyJ',
  'eyJaaaaaaaaa-',
  '"',
  'password="\\',
  'set ',
  'https://',
  ' ',
  'curl -u ',
  'mysql "',
])('two megabytes of %j do not hang the mask', (piece) =>
  expect(maskSecrets(`x ${piece.repeat(2e6 / piece.length)}`)).toMatch(/^x /),
);
