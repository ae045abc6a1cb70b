// Holds the aws grammar against botocore's models of every service: Debian's awscli's, and a newer set.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { NotReading } from '../../../src/policy/grammars/fault.ts';
import { matchGrammar } from '../../../src/policy/grammars/match.ts';
import { loadGrammar } from '../../../src/trust/grants/grammars.ts';
import { toolsFolder } from '../../support/sandbox.js';

const FOLDERS = ['/usr/lib/python3/dist-packages/awscli/botocore/data', join(toolsFolder, 'botocore/botocore/data')];
const COMMANDS = { s3: 's3api', config: 'configservice', codedeploy: 'deploy' };

const ACTS =
  /(^|\. +)(Creates|Generates|Starts|Initiates|Sends|Deletes|Updates|Rotates|Invokes|Issues|Registers|Uploads)\b|first time/;
const ACTING_INPUT =
  /^(rotate|regenerate|auto-?create|wake-?up|with(decryption|secret)|includevalues?|destinationS3.*)$/i;
const SECRET_OUTPUT =
  /(password|passphrase|secret(accesskey|key|string|value)?|privatekey|credentials|(access|auth\w*|session|security|refresh|join|bearer|^)token|(api|auth|shared|stream)key|(signed|signin|embed)url|(activation|unlock)code)$/i;

const dashed = (name) =>
  name
    .replace(/(.)([A-Z][a-z]+)/g, '$1-$2')
    .replace(/([a-z\d])([A-Z])/g, '$1-$2')
    .toLowerCase();

function reads(line) {
  try {
    return Boolean(matchGrammar(loadGrammar('aws'), line.split(' ')));
  } catch (error) {
    if (error instanceof NotReading) return false;
    throw error;
  }
}

function* models(folder) {
  for (const entry of readdirSync(folder, { withFileTypes: true }).filter((one) => one.isDirectory())) {
    const path = join(folder, entry.name, readdirSync(join(folder, entry.name)).sort().at(-1), 'service-2.json');
    const text = existsSync(path) ? readFileSync(path) : gunzipSync(readFileSync(`${path}.gz`));
    yield [COMMANDS[entry.name] ?? entry.name, JSON.parse(text)];
  }
}

/** The names of the texts in a shape, at any depth. */
function textsIn(shapes, name, seen = new Set()) {
  if (name === undefined || seen.has(name)) return [];
  seen.add(name);
  const { members = {}, member, value } = shapes[name];
  const inner = [...Object.values(members), member, value].flatMap((one) => textsIn(shapes, one?.shape, seen));
  return [...Object.keys(members).filter((key) => shapes[members[key].shape].type === 'string'), ...inner];
}

/** What in its model suggests that an operation does more than read. */
function signsOf(line, { http, documentation = '', input, output }, shapes) {
  const inputs = Object.entries(shapes[input?.shape]?.members ?? {});
  return [
    !['GET', 'HEAD', 'POST'].includes(http.method) && http.method,
    ACTS.exec(documentation.replace(/<[^>]*>/g, '').slice(0, 900))?.[0],
    inputs.some(([, member]) => member.idempotencyToken) && 'an idempotency token',
    inputs.find(([name]) => ACTING_INPUT.test(name) && reads(`${line} --${dashed(name)}`))?.[0],
    textsIn(shapes, output?.shape).find((name) => SECRET_OUTPUT.test(name)),
  ].filter(Boolean);
}

test('every operation that passes has no sign of a change or a credential, or is listed as harmless', () => {
  const harmless = readFileSync(join(import.meta.dirname, '../../fixtures/aws/harmless.txt'), 'utf8')
    .split('\n')
    .filter((line) => /^\w/.test(line))
    .flatMap((line) =>
      line
        .split(' ')
        .map((name, _, [service]) => `${service} ${name}`)
        .slice(1),
    );
  const [passing, suspects] = [new Set(), new Map()];
  for (const folder of FOLDERS) {
    for (const [service, { operations, shapes }] of models(folder)) {
      for (const [name, operation] of Object.entries(operations)) {
        const line = `${service} ${dashed(name)}`;
        if (!reads(line)) continue;
        passing.add(line);
        const signs = signsOf(line, operation, shapes);
        if (signs.length > 0) suspects.set(line, signs);
      }
    }
  }
  expect(passing.size).toBeGreaterThan(8000);
  const unlisted = [...suspects].filter(([line]) => !harmless.includes(line));
  expect(unlisted.map(([line, signs]) => `${line}: ${signs}`)).toEqual([]);
  expect(harmless.filter((line) => !suspects.has(line))).toEqual([]);
});

test.each([
  'evs get-depot-url --rotate',
  'socialmessaging get-whatsapp-message-media',
  'ec2 get-flow-logs-integration-template',
  'ec2 get-console-screenshot --wake-up',
  'iot describe-endpoint',
])('%s changes something, and is refused', (line) => {
  expect(reads(line)).toBe(false);
});
