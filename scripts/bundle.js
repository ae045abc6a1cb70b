import { copyFileSync, rmSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { isAbsolute, resolve } from 'node:path';
import { build } from 'rolldown';

/** The one library that is installed beside the package, as it has a binary for each machine. */
const NATIVE = 'koffi';
// Libraries that a start can need lie inside each bundle, which loads faster. All others load from dist/libraries.
const INLINED =
  /^(@modelcontextprotocol\/server|balanced-match|brace-expansion|commander|env-paths|shell-quote|smol-toml|zod)(\/|$)/;
/** Synchronous code loads these with `require` on first use. Each is a bundle of its own. */
export const REQUIRED_LATE = ['jsonc-parser', 'smol-toml', 'unbash'];
/** What a run loads with `import()` only to set the order. */
const LOADED_BY_EVERY_RUN = /src\/supervisor\/(agent-process|supervise)\.ts$/;

/** Imports are hoisted to the top of a bundle. These are instead loaded when a file that imports them is. */
const SLOW_TO_LOAD = /^node:(child_process|crypto|net|tty|worker_threads|\w+\/\w+)$/;
const WHEN_USED = '\0when-used:';
const LIBRARY = '\0library:';

/** What the bundles so far load from dist/libraries, by its name there. */
const wanted = {};
/** Every file whose code went into dist. */
export const bundledFiles = new Set();

const COMMON = {
  platform: 'node',
  resolve: { mainFields: ['module', 'main'] },
  checks: { ineffectiveDynamicImport: false, pluginTimings: false },
};
const COMMON_OUTPUT = {
  format: 'cjs',
  dynamicImportInCjs: false,
  comments: { legal: true, annotation: false, jsdoc: false },
};

async function write(options, outputOptions) {
  const { output } = await build({ ...COMMON, ...options, output: { ...COMMON_OUTPUT, ...outputOptions } });
  for (const chunk of output) for (const id of chunk.moduleIds ?? []) bundledFiles.add(id);
  return output.map(({ fileName }) => fileName);
}

const libraries = {
  name: 'libraries',
  resolveId(name, importer, { kind }) {
    if (importer?.startsWith(WHEN_USED)) return { id: name, external: true };
    if (!importer || importer.includes('node_modules') || /^[.\0]/.test(name) || isAbsolute(name)) return null;
    if (kind === 'require-call' && REQUIRED_LATE.includes(name)) return { id: `./${name}.cjs`, external: 'absolute' };
    if (INLINED.test(name)) return null;
    if (!isBuiltin(name) && name !== NATIVE) {
      const file = name.replace('@', '').replaceAll('/', '-');
      wanted[file] = LIBRARY + name;
      return { id: `./libraries/${file}.cjs`, external: 'absolute' };
    }
    return kind === 'import-statement' && SLOW_TO_LOAD.test(name)
      ? `${WHEN_USED}${name}.cjs`
      : { id: name, external: true };
  },
  load: (id) => (id.startsWith(WHEN_USED) ? `module.exports = require('${id.slice(WHEN_USED.length, -4)}');` : null),
};

/** One character beyond ASCII makes V8 decode the whole source, and keep two bytes for each. */
const asciiOnly = {
  name: 'ascii-only',
  generateBundle(_, chunks) {
    for (const chunk of Object.values(chunks))
      chunk.code = chunk.code.replace(
        /[^\0-\x7f]/g,
        (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
      );
  },
};

/**
 * Writes one file in dist. With `split`, what only `import()` reaches goes to files of its own.
 * Returns the names of all.
 */
export async function bundle(input, name, { split = false, file = `${name}.cjs` } = {}) {
  const groups = [
    { name: 'first', priority: 1, test: (id) => id === resolve(input) || id.endsWith('src/supervisor/start.ts') },
    { name: 'run', test: LOADED_BY_EVERY_RUN },
  ];
  const options = {
    input: { [name]: input },
    plugins: [libraries, asciiOnly],
    // A bundle's constants are variables, which V8 would read anew in each round of a loop.
    // This reaches only exported ones, so the relay's loops export theirs.
    optimization: { inlineConst: { mode: 'all' } },
    preserveEntrySignatures: split ? false : 'strict',
  };
  return write(options, {
    dir: 'dist',
    exports: 'named',
    entryFileNames: file,
    chunkFileNames: `${name}-part-[name].cjs`,
    strictExecutionOrder: true,
    codeSplitting: split && { groups },
  });
}

/** Writes dist/libraries, after the bundles that load from it. Each file gives what `require` of its library would. */
export async function bundleLibraries() {
  const entries = {
    name: 'entries',
    resolveId: { filter: { id: /^\0library:/ }, handler: (id) => id },
    load: {
      filter: { id: /^\0library:/ },
      handler: (id) => `export default require('${id.slice(LIBRARY.length)}');`,
    },
  };
  await write(
    { input: wanted, plugins: [entries] },
    { dir: 'dist/libraries', exports: 'default', entryFileNames: '[name].cjs', chunkFileNames: 'part-[name].cjs' },
  );
  copyFileSync('node_modules/libpg-query/wasm/libpg-query.wasm', 'dist/libraries/libpg-query.wasm');
}

/** Imports a source file, for a step of the build. */
export async function importSource(file) {
  await bundle(file, 'build-step');
  const output = resolve('dist/build-step.cjs');
  const require = createRequire(import.meta.url);
  const exported = require(output);
  delete require.cache[output];
  rmSync(output);
  return exported;
}
