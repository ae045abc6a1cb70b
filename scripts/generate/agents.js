// Compiles the shipped agent profiles, so that a start reads one JSON file and no TOML.
import { rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { build } from 'esbuild';

const outfile = resolve('dist/profile-reader.cjs');
await build({
  entryPoints: ['src/agents/read-profiles.ts'],
  outfile,
  bundle: true,
  packages: 'external',
  platform: 'node',
});
const { readCatalog } = createRequire(import.meta.url)(outfile);
rmSync(outfile);
writeFileSync('dist/agents.json', JSON.stringify(readCatalog('rules/agents')));
