import { expect, test } from 'vitest';
import table from '../../rules/secrets.json';
import { isAmong } from '../../src/trust/names.ts';
import { fits } from '../../src/trust/owner-forms.ts';

/** Whether the model's command would get a store. `__` stands for a space within an argument. */
function getsStore(line) {
  const [name, ...args] = line.split(' ').map((word) => word.replace(/(?<=\S)__/g, ' '));
  return table.owners.some((entry) => !entry.askedBy && isAmong(name, entry.programs) && fits(entry, args));
}
const linesOf = (text) => text.trim().split(/ ; |\n\s*/);

const ORDINARY = String.raw`
  gpg --status-fd=2 -bsau ABCD ; gpg --batch -d a.gpg ; gpg --list-secret-keys --keyid-format long ; gpg -a --export me
  gh ; gh -R a/b pr list ; gh pr -R a/b view 3 ; gh auth status ; gh auth status -h github.com --active ; glab mr list
  gh config get git_protocol -h a.test ; gh config get -h a.test editor ; gh alias list ; gh extension list
  ssh -o SendEnv=GIT_PROTOCOL -p 2 h ; ssh -oForwardX11__no h ; ssh -o HashKnownHosts=no -o GSSAPIAuthentication=no h
  aws s3 ls ; aws --profile p --region r s3 sync a s3://b --delete ; aws eks --region r update-kubeconfig --name n
  aws sts get-caller-identity ; aws ecr get-login-password ; aws logs tail g --follow ; aws configure get region ; aws --version
  aws sso login --profile p ; aws lambda invoke --function-name f out ; aws ec2 run-instances --dry-run ; aws configure list
  gcloud --project p compute instances list ; gcloud beta run deploy s --source . ; gcloud auth list ; gcloud config get-value project
  gcloud container clusters get-credentials c ; gsutil -m cp -r a gs://b ; bq --location=EU query --nouse_legacy_sql select__1
  az account show ; az group list -o table ; az aks get-credentials -g g -n n ; az acr login -n r ; az login --use-device-code
  kubectl -n a get pods -o wide ; kubectl --context=c apply -f - ; kubectl logs -f p --tail -1 ; kubectl exec -it p -- ls -s
  kubectl config view --minify -o jsonpath={.a__b} ; kubectl config use-context c ; kubectl get --raw /version ; kubectl get po -Aowide
  kubectl create -f a.yaml ; kubectl create -n a secret generic s --from-literal=a=b ; kubectl rollout status deploy/a --timeout=1m
  helm upgrade --install r ./c -f v.yaml --set a=b --wait ; helm template c -s t.yaml ; oc get routes ; k9s
  docker -H ssh://a ps ; docker compose up -d ; docker --context c ps ; docker run --rm a curl -H b ; docker-compose -f a.yml pull ; docker-buildx buildx build .
  psql -c select__E'\n'__~__'\i' ; psql -c \dt+ ; psql -c \copy__t(a,b)__from__'d.csv'__csv ; psql -c \copy__(select__1)__to__out ; pg_dump -Fc d
  mysql -uroot -p -NBe show__tables ; mysqldump --single-transaction --no-data --skip-comments d ; mysqladmin ping -h h ; snow sql -q a
  npm ci ; npm i -D a --legacy-peer-deps ; npm --prefix a run b -- --c ; npm -s test ; npm config get registry ; npm i --cache c ; npm -v
  npx -y a --b ; pnpm --filter a build ; yarn ; yarn lint --fix ; pip install -r r.txt ; pip -q download a ; uv run a config ; uvx ruff
  poetry -C a install ; twine upload d/* ; cargo +nightly publish ; cargo build --release ; go mod download ; vault kv get -field=a s/b`;

const REVEALING = String.raw`
  gpg --export-secret-keys ; gpg --export-secret-k ; gpg --opt f ; gh auth token ; gh auth status -at ; gh auth status --show-token=true
  gh -R a__api auth token ; gh config get oauth_token ; glab config get token ; gh config get -h editor oauth_token
  ssh -o pkcs11provider=a.so h ; ssh -o SecurityKeyProvider=a.so h ; ssh h -o proxycommand=a ; ssh -o PKCS11Provider=a.so h
  aws configure get aws_secret_access_key ; aws configure --profile p export-credentials ; aws --de s3 ls ; aws s3 ls --d
  aws sts assume-role ; aws sts --region r get-session-token ; aws --profile a__s3__ls configure export-credentials ; aws history show
  gcloud auth print-access-token ; gcloud auth --quiet describe a ; gcloud beta auth application-default print-access-token
  gcloud config config-helper ; gcloud sql generate-login-token ; gcloud meta debug ; gcloud run services list --log-http
  gsutil -d ls ; gsutil -o Boto:proxy=a ls ; bq --apilog=- ls ; bq shell
  az account get-access-token ; az rest --url u --resource r ; az group list --debug ; az acr login -n r --expose-token ; az interactive
  kubectl config view --raw ; kubectl --raw=true config view ; kubectl config view --flatten ; kubectl config view -o json --raw
  kubectl -n a__get config view --raw ; kubectl get po -As u ; kubectl logs -fsu p ; kubectl get po --server=u ; kubectl create -n a token b
  kubectl get po --tls-server-name=a ; kubectl some-plugin ; oc whoami -t ; oc registry login --to=- ; helm list --kube-apiserver u
  docker -H tcp://a pull b ; docker --host=a pull b ; podman --url a pull b
  psql -c \i__f ; psql -c\include_relative__f ; psql --comm=\lo_import__f ; psql -c \copy__t__from__f__--__to__x
  mysql --print-defaults ; mysql --loose-print-d ; mysql -B? ; mysql -e source__f ; snow connection generate-jwt
  npm config list ; npm conf ls ; npm g a ; npm --loglevel i config list ; npm token list ; pnpm c get a ; yarn workspace a config
  poetry config --list ; uv auth token a ; hatch config show ; cargo config get ; cargo --config a publish
  vault print token ; vault token lookup ; vault read auth/token/lookup-self ; vault read -output-curl-string a ; vault read -agent-address=u a`;

test('ordinary use gets the store', () => {
  expect(linesOf(ORDINARY).filter((line) => !getsStore(line))).toEqual([]);
});

test('no form does that could print or send it', () => {
  expect(linesOf(REVEALING).filter(getsStore)).toEqual([]);
});

test('a long line is judged quickly', { timeout: 5000 }, () => {
  const fillers = ['-n a ', '--a=b ', '-o a ', 'a ', '\\copy__(a)__to__', '-AAAA'];
  for (const start of ['kubectl config view', 'kubectl', 'npm', 'aws', 'gh auth status', 'psql -c', 'mysql', 'gcloud'])
    for (const filler of fillers) getsStore(`${start} ${filler.repeat(2000)} --unknown`);
  expect(getsStore(`kubectl ${'-n a '.repeat(2000)}get`)).toBe(true);
});
