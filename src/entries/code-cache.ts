// Loads a bundle with V8's compiled code from the build, which spares a start most of its parsing. Another version
// of Node rejects that code, and compiles the source as usual.
import { readFileSync, writeFileSync } from 'node:fs';
import Module, { createRequire } from 'node:module';
import { join } from 'node:path';
import { Script } from 'node:vm';

function compile(file: string, cachedData?: Buffer): Script {
  const source = `(function (exports, require, module, __filename, __dirname) {${readFileSync(file, 'utf8')}\n})`;
  return new Script(source, { filename: file, cachedData });
}

export function save(name: string): void {
  const file = join(import.meta.dirname, name);
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  // Every function, and not only those that loading runs. The code is valid only under the flags that it is saved with.
  setFlagsFromString('--no-lazy');
  const script = compile(file);
  setFlagsFromString('--lazy');
  writeFileSync(`${file}.v8`, script.createCachedData());
}

export function load(name: string): void {
  const file = join(import.meta.dirname, name);
  const requireFrom = createRequire(file);
  const loading = Object.assign(new Module(file), { filename: file, loaded: true });
  // The parts that load later share this one.
  requireFrom.cache[file] = loading;
  compile(file, readFileSync(`${file}.v8`)).runInThisContext()(
    loading.exports,
    requireFrom,
    loading,
    file,
    import.meta.dirname,
  );
}
