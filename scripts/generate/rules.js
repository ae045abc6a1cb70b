// Compiles the shipped rules, so that a start reads one JSON file and no TOML, and writes the schema for editors.
import { rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { build } from 'esbuild';

const compiler = resolve('dist/rules-compiler.cjs');
await build({
  stdin: {
    contents: `export { compileShipped } from './compile.ts';
      export { rulesFileSchema } from './schema.ts';
      export { toJSONSchema } from 'zod/mini';`,
    resolveDir: 'src/rules',
  },
  outfile: compiler,
  bundle: true,
  packages: 'external',
  platform: 'node',
  logLevel: 'warning',
});
const { compileShipped, rulesFileSchema, toJSONSchema } = createRequire(import.meta.url)(compiler);
rmSync(compiler);

const withoutExamples = (key, value) => (key === 'examples' ? [] : value);
writeFileSync('dist/rules.json', JSON.stringify(compileShipped('.'), withoutExamples));

const schema = { ...toJSONSchema(rulesFileSchema, { target: 'draft-7', reused: 'ref' }), title: 'planguard rules' };
writeFileSync('dist/rules.schema.json', `${JSON.stringify(schema, undefined, 2)}\n`);
