// Bundles each file of src/entries into dist/, then runs the steps in scripts/generate/.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

// Libraries that a start needs are bundled, which loads faster. All others load from node_modules on first use.
const BUNDLED = new Set([
  '@modelcontextprotocol/server',
  'env-paths',
  'jsonc-parser',
  'micromatch',
  'shell-quote',
  'smol-toml',
  'zod',
]);

const externalLibraries = {
  name: 'external-libraries',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, importer }) =>
      importer.includes('node_modules') || BUNDLED.has(/^(@[^/]+\/)?[^/]+/.exec(path)[0])
        ? undefined
        : { path, external: true },
    );
  },
};

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: ['src/entries/*.ts'],
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  bundle: true,
  platform: 'node',
  target: 'node20.20',
  format: 'cjs',
  mainFields: ['module', 'main'],
  supported: { 'dynamic-import': false },
  define: { 'import.meta.dirname': '__dirname' },
  plugins: [externalLibraries],
  logLevel: 'warning',
});

if (existsSync('scripts/generate')) {
  for (const step of readdirSync('scripts/generate').sort()) await import(`./generate/${step}`);
}
