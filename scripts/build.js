// Bundles each file of src/entries into dist/, then runs the steps in scripts/generate/.
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundle, bundleLibraries, REQUIRED_LATE } from './bundle.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

/** Every start waits for these, so they come with compiled code. */
const AT_EVERY_START = ['main', 'broker', 'launcher', 'mcp'];

rmSync('dist', { recursive: true, force: true });
const entries = readdirSync('src/entries').map((file) => basename(file, '.ts'));
await Promise.all([
  ...REQUIRED_LATE.map((name) => bundle(name, name)),
  ...entries.filter((name) => !AT_EVERY_START.includes(name)).map((name) => bundle(`src/entries/${name}.ts`, name)),
]);

const codeCache = createRequire(import.meta.url)('../dist/code-cache.cjs');
codeCache.noteCompiler();
for (const name of REQUIRED_LATE) codeCache.save(`${name}.cjs`);
for (const name of AT_EVERY_START) {
  const file = `${name}-entry.cjs`;
  for (const part of await bundle(`src/entries/${name}.ts`, name, { split: name === 'main', file }))
    codeCache.save(part);
  writeFileSync(`dist/${name}.cjs`, `module.exports = require('./code-cache.cjs').load('./${file}');\n`);
}
await bundleLibraries();

for (const step of readdirSync('scripts/generate').sort()) await import(`./generate/${step}`);
