// The templates keep to the part of each format that they use: Lima's LimaYAML, and the dev container feature's schema.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { createSandbox } from '../support/sandbox.js';

const read = (name) => readFileSync(join(import.meta.dirname, '../../templates', name), 'utf8');
const [text, flag] = [z.string(), z.boolean()];

test('the Lima template is well formed', () => {
  const script = text.startsWith('#!');
  const template = z
    .strictObject({
      minimumLimaVersion: text,
      base: z.array(text),
      param: z.record(text.regex(/^[a-zA-Z]\w*$/), text),
      mounts: z.array(z.strictObject({ location: text, mountPoint: text.optional(), writable: flag.optional() })),
      containerd: z.strictObject({ system: flag, user: flag }),
      provision: z.array(z.strictObject({ mode: z.enum(['system', 'user']), script })),
      probes: z.array(z.strictObject({ description: text, script, hint: text })),
      message: text,
    })
    .parse(parse(read('lima.yaml')));
  for (const step of [...template.provision, ...template.probes]) execFileSync('sh', ['-n'], { input: step.script });
  // Lima refuses a parameter that nothing uses.
  for (const name of Object.keys(template.param)) expect(read('lima.yaml')).toContain(`{{.Param.${name}}}`);
});

test('the dev container feature is well formed, and says what it lacks', async () => {
  const option = z.strictObject({ type: z.literal('string'), default: text, description: text });
  const feature = z
    .strictObject({
      id: z.literal('planguard'),
      version: text.regex(/^\d+\.\d+\.\d+$/),
      name: text,
      description: text,
      options: z.record(text, option),
      installsAfter: z.array(text),
      postCreateCommand: text,
    })
    .parse(JSON.parse(read('devcontainer/planguard/devcontainer-feature.json')));
  const script = read('devcontainer/planguard/install.sh');
  for (const name of Object.keys(feature.options)) expect(script).toContain(`$${name.toUpperCase()}`);
  const box = createSandbox({ files: { 'install.sh': script } });
  expect(await box.run(['sh', 'install.sh'])).toMatchObject({ status: 1, stderr: expect.stringContaining('npm') });
});
