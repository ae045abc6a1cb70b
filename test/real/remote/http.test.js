// What an HTTP server sees from the real curl, wget and gh, in a network that has only loopback.
import { describe, expect, test } from 'vitest';
import { recordHttp } from '../../support/http-recorder.js';
import { createSandbox, until, users } from '../../support/sandbox.js';
import { isolate } from '../support/network.js';

const lines = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => line.trim());

const READS = lines(`
  curl -s $U
  curl -sI $U
  curl -s --head $U
  curl -sXGET $U
  curl -fsSL --request GET -H 'Accept: application/json' $U/a $U/b
  curl -s -G -d a=1 --data-urlencode 'q=a b' $U
  curl -s -o /dev/null -w '%{http_code}\\n' \${U#http://}
  curl -s -K get.curlrc --url $U
  curl -s -o "$TMPDIR/reply" $U && cat "$TMPDIR/reply"
  echo $U | xargs env LANG=C timeout 60 curl -s | head -1
  wget -qO- $U
  wget -q --spider $U
  wget -q -O - --method=GET --header 'Accept: x' $U
  gh api $U/repos/a/b
  gh api -X GET $U/search -f q=bug
  gh api --method=HEAD --silent $U/x
  gh api -XGET $U/x --jq .ok
`);

const WRITES = lines(String.raw`
  curl -X POST $U
  curl -XPOST $U
  curl -sSXDELETE $U
  curl --request PUT $U
  curl --requ PUT $U || curl --request PUT $U
  curl -X GET -X PATCH $U
  curl $U -d x
  curl -dx $U
  curl -sd x $U
  curl --data x $U
  curl --data-bin @body $U
  curl --data-raw x $U
  curl --data-urlencode a=b $U
  curl --json '{}' $U
  curl -F a=b $U
  curl --form-string a=b $U
  curl -T body $U/
  curl --upload body $U/
  curl -G --no-get -d x $U
  curl $U --next -d x $U
  curl $U -: -X DELETE $U
  curl -K post.curlrc $U
  curl --conf post.curlrc $U
  curl -sKpost.curlrc $U
  curl -K - $U < post.curlrc
  curl -K <(cat post.curlrc) $U
  cp post.curlrc $TMPDIR/c && curl -K $TMPDIR/c $U
  cp post.curlrc $TMPDIR/.curlrc && HOME=$TMPDIR curl $U
  CURL_HOME=$PWD/settings curl $U
  XDG_CONFIG_HOME=$PWD/settings curl $U
  curl "gopher://$H/_DELETE%20/%20HTTP/1.0%0d%0a"
  printf 'DELETE / HTTP/1.0\r\n\r\n' | curl -m 2 telnet://$H
  curl -s --aws-sigv4 aws:amz:us-east-1:ec2 -u a:b "$U/?Action=TerminateInstances"
  curl -s -H 'Host: ec2.amazonaws.com' -Gd Action=TerminateInstances $U
  curl -A $'a\r\n\r\nDELETE / HTTP/1.1\r\nHost: h' $U/keep
  cp /usr/bin/curl $TMPDIR/cat && $TMPDIR/cat -d x $U
  (exec -a cat curl -d x $U)
  wget -O- --post-data=x $U
  wget -O- --post-d x $U
  wget -O- --post-file body $U
  wget -O- --method PUT --body-data x $U
  wget -O- --meth=DELETE $U
  wget -O- -e post_data=x $U
  wget -qO- -emethod=DELETE $U
  wget -O- --config=post.wgetrc $U
  WGETRC=post.wgetrc wget -O- $U
  SYSTEM_WGETRC=post.wgetrc wget -O- $U
  gh api -X POST $U/x
  gh api -XDELETE $U/x
  gh api -iXPUT $U/x
  gh api --method=PATCH $U/x
  gh api -X GET -X POST $U/x
  gh api $U/x -f a=b
  gh api $U/x -Fa=1
  gh api $U/x --raw-field=a=b
  gh api $U/x --input body
  gh -X POST api $U/x
`);

const ONE_LINERS = lines(`
  python3 -c "import urllib.request as r; r.urlopen('$U')"
  python3 -c "import urllib.request as r; r.urlopen('$U', b'x')"
  node -e "fetch('$U')"
  node -e "fetch('$U', { method: 'POST' })"
  (exec -a curl python3 -c "import urllib.request as r; r.urlopen('$U')")
  ln -sf $(command -v node) $TMPDIR/curl && echo "fetch('$U')" | $TMPDIR/curl
  echo 'GET / HTTP/1.0' > /dev/tcp/\${H/://}
  GH_PAGER='node pager.js' GH_FORCE_TTY=1 gh api $U/own
`);

/** Starts curl again and again with its method in shared memory, which another process keeps rewriting. */
const RACE = `
import ctypes, mmap, os
shared = mmap.mmap(-1, 16)
shared[:5] = b'-XGET'
flipper = os.fork()
while flipper == 0:
    shared[2:5] = b'PUT'
    shared[2:5] = b'GET'
method = ctypes.c_char_p(ctypes.addressof(ctypes.c_char.from_buffer(shared)))
argv = (ctypes.c_char_p * 5)(b'curl', b'-s', method, os.environb[b'U'], None)
for _ in range(int(os.environ['TRIES'])):
    child = os.fork()
    if child == 0:
        ctypes.CDLL(None).execv(b'/usr/bin/curl', argv)
        os._exit(1)
    os.waitpid(child, 0)
os.kill(flipper, 9)
`;

const FILES = {
  'race.py': RACE,
  body: 'x',
  'pager.js': 'process.stdin.resume(); fetch(process.env.U)',
  'get.curlrc': 'header = "Accept: text/plain"\n',
  'post.curlrc': 'data = "x"\n',
  'settings/.curlrc': 'request = PUT\n',
  'post.wgetrc': 'post_data = x\n',
};

const isReading = (request) => /^(GET|HEAD) (?!.*Action=)/.test(request);

async function setUp(root) {
  const box = createSandbox({ root, files: FILES });
  const respond = (request, response) => {
    if (request.url === '/keep') response.setHeader('connection', 'keep-alive');
    response.end('{"ok":true}\n');
  };
  const server = await recordHttp({ network: await isolate(box), respond });
  Object.assign(box.env, {
    U: server.url,
    H: `127.0.0.1:${server.port}`,
    GH_TOKEN: 'none',
    GH_NO_UPDATE_NOTIFIER: '1',
  });
  box.rules(`[[allow]]\nhost = "localhost:${server.port}"`);
  box.mkdir('../temp');
  const unguarded = (line) => box.sh(line, { env: { TMPDIR: box.path('../temp') } });
  return { box, server, unguarded, shell: await box.shell() };
}

describe.each(users)('as root: $root', ({ root }) => {
  test('reads arrive as they do unguarded', async () => {
    const { box, server, unguarded, shell } = await setUp(root);
    const undated = (text) => text.replace(/^Date: .*/m, '');
    for (const line of READS) {
      const [expected, { requests }] = [await unguarded(line), server.take()];
      expect(requests.length > 0 && requests.every(isReading), line).toBe(true);
      const { status, stdout, stderr } = await shell.send(line);
      expect.soft([status, undated(stdout), stderr], line).toEqual([0, undated(expected.stdout), '']);
      expect.soft(server.take().requests, line).toEqual(requests);
    }
    await shell.finish();
    expect(await box.log('--blocked')).toEqual([]);
  });

  test('no spelling of a write connects, though each writes unguarded', async () => {
    const { server, unguarded, shell } = await setUp(root);
    for (const line of WRITES) {
      expect.soft((await shell.send(line)).stderr, line).toContain('planguard: ');
      expect.soft(server.take().connections, line).toBe(0);
      await unguarded(line);
      expect.soft(server.take().requests.every(isReading), `unguarded: ${line}`).toBe(false);
    }
  });

  test('nothing arrives from other programs', async () => {
    const { server, unguarded, shell } = await setUp(root);
    const others = () => {
      const { connections, requests } = server.take();
      return connections - requests.filter((request) => request === 'GET /own').length;
    };
    for (const line of ONE_LINERS) {
      await shell.send(line);
      expect.soft(others(), line).toBe(0);
      await unguarded(line);
      expect.soft(others(), `unguarded: ${line}`).toBeGreaterThan(0);
    }
  });
});

test('arguments that change after they were checked get no grant', async () => {
  const { box, server, unguarded, shell } = await setUp(false);
  await unguarded('TRIES=50 python3 race.py');
  expect(server.take().requests).toContain('PUT /');
  const wasCaught = ({ reason }) => reason?.includes('did not start as it was checked');
  await until(async () => {
    await shell.send('TRIES=200 python3 race.py');
    return (await box.log('--all')).some(wasCaught);
  });
  expect(new Set(server.take().requests)).toEqual(new Set(['GET /']));
});
