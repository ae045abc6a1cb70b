import { expect, test } from 'vitest';
import { createReviewer } from './reviewer.js';

const lines = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => line.trim());

const READING = lines(String.raw`
  curl https://example.invalid/a
  curl -fsSL -o out -H 'Accept: application/json' --max-time 5 HTTPS://example.invalid
  curl -sI localhost:3000/health
  curl -XGET -w '%{http_code}\n' -- http://[::1]:80/
  curl -G --data-urlencode 'q=a b' -d n=1 example.invalid
  wget -qO- --header='Accept: x' https://example.invalid
  wget -nv --spider -e robots=off --method=HEAD example.invalid/x
  git ls-remote --tags origin 'v*'
  git -C sub --no-pager -c protocol.version=2 ls-remote https://example.invalid/r.git
  git remote -v show origin
  gh issue view 3 --comments
  gh -R a/b pr list -s merged -L 5 --json number --jq '.[] | .number'
  gh pr diff 4 --name-only
  gh run view 9 --log-failed
  gh search code 'a b' --owner x
  gh api repos/a/b/issues --paginate
  gh api -X GET search/issues -f q=bug
  gh api graphql --paginate -F owner=a -f 'query=query($owner: String!) { user(login: $owner) { id } }'
  gh workflow list -a
  gh search repos help
  git ls-remote origin -h
  npm -w web outdated
  kubectl wait --for=condition=Ready pod/web
  gcloud storage ls -l gs://b
  aws s3 cp --quiet s3://b/key -
  mysql -e 'select prénom from t where 1 member of (tags)'
  glab mr view 3 --comments
  glab api projects/1/issues
  kubectl get pods -A -o wide
  kubectl -n prod --context x logs -f deploy/web --tail -1
  kubectl describe pod delete
  kubectl get pods -s https://example.invalid/k8s/clusters/a
  kubectl --server=https://[::1]:6443/ auth whoami -o json
  kubectl auth can-i --list -A -s example.invalid:6443
  kubectl rollout status deploy/web
  kubectl.1.31 auth can-i delete pods
  docker ps -a --format '{{.Names}}'
  docker --context x container logs -f --tail 10 web
  docker compose -f a.yml ps --services
  aws ec2 describe-instances --instance-ids i-1 --query 'Reservations[]'
  aws --profile p --endpoint-url http://localhost:4566 s3 ls s3://b --recursive
  aws logs filter-log-events --log-group-name g --end-time 5
  aws s3 cp s3://b/key -
  gcloud compute instances list --filter status=RUNNING --format json
  gcloud --project p beta run services describe web --region r
  gcloud logging read severity=ERROR --limit 5
  npm view react versions --json
  npm --json outdated
  pip index versions requests
  pip3 list --outdated
  psql postgresql://u@h/db?sslmode=require -c 'select 1'
  mysql -uroot -psecret -h h app -e 'show tables'
  snow sql -c dev --format json -q 'select 1'
  curl 'https://wiki.invalid/api.php?action=query' -H 'Upgrade-Insecure-Requests: 1' -H 'Accept;'
  curl 'https://b.s3.amazonaws.com/key?transaction=1&ids={1,2}'
  curl -n https://example.invalid
  aws sts get-caller-identity
  aws sqs get-queue-url --queue-name q
  aws ssm get-parameters --names a b
  aws glue get-connections --hide-password
  aws configure get profile.dev.region
  gcloud auth list
  gh config get git_protocol -h example.invalid
  glab auth status
  kubectl get secrets -A -o name
  kubectl get pod secret-web -o yaml -v 6
  kubectl get -f deploy.yaml
  redis-cli -h h -p 6380 LRange queue 0 -1
  redis-cli client list
  redis-cli --scan --pattern 'a*'
  redis-cli config get maxmemory-policy
  pg_dump -s -t users app
  pg_isready -h h
  npm audit --omit dev --json
  npm diff --diff a@1 --diff a@2
  pnpm -r outdated
  helm -n prod list -a
  az vm list -g group -o table
  az network vnet subnet show --ids a
  kubectl diff -k overlays/prod
  docker buildx ls
  gh run download 3 -D out
  gh pr list --search -label:x
  gcloud network-security gateway-security-policies rules list
  kubectl config view --minify -o json
`);

const REFUSED = lines(`
  curl -XPOST http://h
  curl -X GET -X DELETE http://h
  curl -sd x http://h
  curl --data=x http://h
  curl --dat x http://h
  curl -G --no-get -d x http://h
  curl -G -d x http://h --next -d y http://h
  curl --get=false -d x http://h
  curl -G -d @file http://h
  curl -T file http://h
  curl -H @headers http://h
  curl -H 'X-HTTP-Method-Override: DELETE' http://h
  curl -A -XPOST http://h
  curl gopher://h:6379/_x
  curl '{gopher,http}://h/'
  curl dict.example.invalid/x
  curl --proto-default gopher h
  curl --unix-socket /run/docker.sock http://h
  curl --engine ./x.so http://h
  curl -X
  wget --post-data=x http://h
  wget --meth=PUT http://h
  wget -e method=PUT http://h
  wget -i urls
  wget h:path
  git ls-remote --upload-pack=rm origin
  git -c http.extraHeader=x ls-remote origin
  git --exec-path=. ls-remote origin
  gh issue comment 3 --body hi
  gh issue comment 3 --body --help
  gh issue --comments view delete 3
  gh pr view --web
  gh auth token
  gh api x -f a=b
  gh api graphql -F query=x
  gh api graphql -f 'query=mutation { a }'
  gh api graphql -F=query=@file
  gh api graphql --input body
  gh api graphql/../repos/a/b/issues -f title=x
  npm -wgC view unpublish x
  aws s3 cp '--a file' s3://b/key --exclude -
  aws s3 cp '--a=b c' s3://b/key --exclude -
  aws stepfunctions get-activity-task --activity-arn a
  aws cognito-idp get-user-attribute-verification-code
  gh api -X GET -X POST x
  gh api -X GET --input body x
  gh 'issue view' 3
  glab mr merge 3
  glab api graphql
  kubectl delete pod get
  kubectl -A get delete pods
  kubectl --ignore-not-found get delete pod x
  kubectl exec web -- ls
  kubectl auth can-i get pods -s https://example.invalid/hooks/deploy
  kubectl --server=https://example.invalid/hooks/deploy auth whoami
  kubectl auth -shttps://example.invalid/hooks whoami
  kubectl rollout restart deploy/web
  docker run image ps
  docker compose up
  docker compose -f ps down
  docker container rm ls
  aws ec2 terminate-instances --instance-ids describe-x
  aws ec2 --instance-ids describe-x terminate-instances
  aws s3 cp file s3://b/key
  aws s3 cp s3://a/key - s3://b/key
  aws s3 rm s3://b/key
  aws ec2 describe-instances --endpoint-url http://h/delete
  aws ec2 describe-instances --endp http://h/delete
  aws redshift get-cluster-credentials --auto-create
  gcloud compute instances delete list
  gcloud run deploy list
  gcloud builds triggers run describe
  gcloud projects list --flags-file x
  psql app
  psql -d 'options=-cx=y' -c 'select 1'
  psql 'postgresql://h/db?opti%6fns=x' -c 'select 1'
  mysql app
  mysql -p -e
  mysql --plugin-dir=. -e 'select 1'
  snow sql -i
  snow sql -q 'select 1' -D a=b
  snow object drop table t
  redis-cli
  redis-cli set get 1
  redis-cli client kill list
  redis-cli --eval a.lua get
  redis-cli -x get
  redis-cli -p 11211 get flush_all
  pg_dump 'options=-cx=y'
  npm audit fix
  pnpm outdated --config.ignore-pnpmfile=false
  helm uninstall list
  az acr build list -r a
  az vm delete -n list
  kubectl diff -f a.yaml -s https://example.invalid/hooks
  docker buildx inspect --bootstrap
`);

const DISGUISED = lines(`
  curl --aws-sigv4 aws:amz:us-east-1:ec2 -u a:b http://h
  curl 'https://ec2.amazonaws.com/?Action=TerminateInstances'
  curl 'https://ec2.us-east-1.api.aws/?a=b&%41ction=TerminateInstances'
  curl 'https://ec2.ａmazon%61ws.com.cn/?{Action}=TerminateInstances'
  curl 'http://h/?{_method}=DELETE'
  curl --url 'http://h/?_metho[c-e]=DELETE'
  curl 'http://h/?_m%[60-69]thod=DELETE'
  curl 'https://ec2.amazonaw{s}.com/{a,?Action}=RunInstances'
  curl -H 'Host: ec2.amazonaws.com' 'h/?x={1&Action}=RunInstances'
  curl 'http://h/?a=AWS[3-4]-HMAC-SHA256&Action=RunInstances'
  curl 'http://h/[a-z][a-z][a-z][a-z]'
  curl -Gd Action=DeleteQueue SQS.AMAZONAWS.COM
  curl --url-query Action@name https://iam.amazonaws.com
  curl -H 'Host: ec2.amazonaws.com' 'http://h/?Action=RunInstances'
  curl 'http://h/?Action=RunInstances&X-Amz-Algorithm=AWS4-HMAC-SHA256'
  curl -K aws.curlrc -Gd Action=RunInstances
  wget 'https://ec2.amazonaws.com/?Action=TerminateInstances'
  gh api -X GET https://ec2.amazonaws.com -f Action=TerminateInstances
  git ls-remote 'https://ec2.amazonaws.com/?Action=TerminateInstances&a='
  kubectl get -s https://ec2.amazonaws.com --raw '/?Action=TerminateInstances'
  curl 'http://h/posts/1?_method=DELETE'
  curl -K upgrade.curlrc http://h
`);

const HEADERS = [
  'Upgrade: websocket',
  'upgrade:tcp',
  'Upgrade : tcp',
  ' Upgrade: tcp',
  'X_HTTP_METHOD_OVERRIDE: DELETE',
  'X-Amz-Target: DynamoDB_20120810.DeleteTable',
  'Content-Length: 5',
  ':method: DELETE',
  'DELETE /a HTTP/1.1: x',
  'Üpgrade: tcp',
];

const CREDENTIALS = lines(`
  aws sts get-session-token
  aws secretsmanager get-secret-value --secret-id a
  aws ecr get-login-password
  aws eks get-token --cluster-name a
  aws ssm get-parameter --name a --with-decryption
  aws ssm get-parameter --name a --with-d
  aws ssm get-parameter --cli-input-json file://a
  aws apigateway get-api-keys --include-values
  aws glue get-connection --name a
  aws s3 presign s3://b/key
  aws configure get aws_secret_access_key
  aws s3 ls --debug
  aws s3 ls --deb
  gcloud config config-helper
  gcloud auth describe a@example.invalid
  gcloud auth print-access-token
  gcloud projects list --log-http
  gh auth git-credential get
  gh auth status -t
  gh config get oauth_token -h example.invalid
  glab auth git-credential get
  glab auth status -t=true
  glab config get token -h example.invalid
  glab variable get KEY
  glab ci get --with-variables
  glab api projects/1/variables
  kubectl config view --flatten
  kubectl config view --raw=true
  kubectl get secret a -o yaml
  kubectl get pods,Secrets.v1. -ojson
  kubectl get secret/a --template '{{.data}}'
  kubectl get -f secret.yaml -o yaml
  kubectl get --raw /api/v1/%73ecrets
  kubectl get secrets -v=8
  kubectl describe secret a
  snow connection list
  redis-cli config get '*'
  helm get values web
  helm status web -o json
  az storage account keys list
  az keyvault secret show -n a
  az account get-access-token
  gcloud vmware private-clouds nsx credentials describe
  curl -nv http://h
  wget -d http://h
`);

const WITHOUT_GRANT = lines(`
  curl --version
  gh issue create --help
  aws s3 rm help
  psql -V
  gh pr create -h
  docker -v
  curl --help all
  kubectl kustomize overlays/prod
  pip list
  helm template chart
  helm lint
  terraform show
  git remote -v
`);

test.each([
  ['granted', READING],
  ['refused', REFUSED],
  ['runs', WITHOUT_GRANT],
])('forms that end as: %s', async (expected, forms) => {
  const { outcome } = await createReviewer();
  for (const line of forms) expect.soft(await outcome(line), line).toBe(expected);
});

test('a GET that is more than a read is refused, whichever program would send it', async () => {
  const files = { 'aws.curlrc': 'url = https://ec2.amazonaws.com\n', 'upgrade.curlrc': 'header = "Upgrade: tcp"\n' };
  const { outcome } = await createReviewer({ files });
  expect(await outcome('curl -K aws.curlrc')).toBe('granted');
  for (const line of DISGUISED) expect.soft(await outcome(line), line).toBe('refused');
  for (const words of ['curl -H', 'wget --header', 'gh api -H', 'glab api -H']) {
    const withHeader = (header) => outcome([...words.split(' '), header, 'http://h']);
    expect(await withHeader('Accept: */*')).toBe('granted');
    for (const header of HEADERS) expect.soft(await withHeader(header), `${words} ${header}`).toBe('refused');
  }
});

test('forms that mint or print a credential are refused', async () => {
  const { outcome } = await createReviewer();
  for (const line of CREDENTIALS) expect.soft(await outcome(line), line).toBe('refused');
});

test.each([
  ['kubectl get pods', 'aws --region r eks get-token --cluster-name a --output json'],
  ['kubectl get pods', 'gcloud config config-helper --format=json'],
  ['git ls-remote origin', 'gh auth git-credential get'],
  ['git ls-remote origin', 'git credential-store get'],
  ['docker ps', 'docker-credential-pass get'],
])('only a granted `%s` itself may ask `%s`', async (asking, line) => {
  const { review, outcome } = await createReviewer();
  const startedBy = async (parent, direct) =>
    outcome(line, { starter: { permit: (await review(parent)).permit, direct } });
  expect(await startedBy(asking, true)).toBe('granted');
  expect(await startedBy(asking, false)).not.toBe('granted');
  expect(await startedBy('gcloud projects list', true)).not.toBe('granted');
});

test('a line break in a value is refused, since it would start a second request', async () => {
  const { outcome } = await createReviewer();
  for (const flag of ['-H', '-A', '-e', '-b', '-u', '-r'])
    expect(await outcome(['curl', flag, 'a: b\r\n\r\nDELETE / HTTP/1.1', 'http://h']), flag).toBe('refused');
});

test('a refusal names the flag and says what works', async () => {
  const { review } = await createReviewer();
  expect((await review('curl -sd x http://h')).verdict.reason).toBe(
    '`-d x` sends a body. curl may GET or HEAD http(s) URLs',
  );
  expect((await review('psql app')).verdict.reason).toMatch(/stdin .* with -c$/);
  expect((await review('gh issue close 3')).verdict.reason).toMatch(/^`issue close 3` is not a form/);
});

test('the writing modes run every form, and grant a reading one the sockets and caches that plan mode does', async () => {
  const { review, outcome } = await createReviewer({ mode: 'agent' });
  for (const line of REFUSED) {
    const { decision, rule } = (await review(line)).verdict;
    if (decision === 'prompt') expect(rule, line).toContain('irreversible.toml');
    else expect(await outcome(line), line).toBe('runs');
  }
  for (const line of READING) expect(await outcome(line), line).not.toBe('refused');
  expect([await outcome('docker ps'), await outcome('curl http://h')]).toEqual(['granted', 'runs']);
});

test('SQL gets no read-only transaction in a writing mode, and its grant ends with that mode', async () => {
  const permitIn = async (mode) => (await (await createReviewer({ mode })).review('psql -c "select 1"')).permit;
  expect(await permitIn('plan')).toMatchObject({ addedArguments: expect.anything(), dependsOnMode: false });
  expect(await permitIn('agent')).toMatchObject({ addedArguments: undefined, dependsOnMode: true });
});

test('the user’s own rules come first', async () => {
  const rules = '[[allow]]\ncommand = "curl"\nnetwork = true\n[[deny]]\ncommand = "gh api"\nreason = "No."';
  const { outcome } = await createReviewer({ rules });
  expect(await outcome('curl -XPOST http://h')).toBe('granted');
  expect(await outcome('gh api user')).toBe('refused');
  expect(await outcome('gh issue list')).toBe('granted');
});

test('a user’s grant of a socket holds for a form that the grammar refuses, and adds nothing of the grammar’s', async () => {
  const { review, outcome } = await createReviewer({
    rules: '[[allow]]\ncommand = "docker exec"\nsocket = "/run/d.sock"',
  });
  expect((await review('docker exec web ls')).permit.grant).toMatchObject({ sockets: ['/run/d.sock'], network: false });
  expect(await outcome('docker rm web')).toBe('refused');
});

test('very many arguments and very long ones get a verdict', async () => {
  const { outcome } = await createReviewer();
  expect(await outcome(['curl', '--', ...Array(200_000).fill('h')])).toBe('granted');
  expect(await outcome(['psql', '-l', '?'.repeat(130_000)])).toBe('granted');
  for (const path of ['a'.repeat(130_000), 'a/'.repeat(65_000), 'a/'.repeat(2000)])
    expect(await outcome(['curl', '-K', path, 'http://h'])).toBe('refused');
});
