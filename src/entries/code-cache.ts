// Loads bundles with V8's compiled code from the build, which spares a start most of its parsing. Any other Node than
// the one that ran the build compiles the source as usual.
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { Script } from 'node:vm';

const folder = import.meta.dirname;
const loaded = new Map<string, { exports: unknown }>();
const compilerFile = `${folder}/compiler.json`;
let isSameNode: boolean | undefined;

/** V8 compares little more than its version, and crashes on the code of another architecture or build. */
function describeNode(): string {
  const { platform, arch, versions, config, execPath } = process;
  const size = statSync(execPath, { throwIfNoEntry: false })?.size;
  return JSON.stringify({ platform, arch, versions, config, size });
}

function compiledCode(file: string): Buffer | undefined {
  isSameNode ??= readFileSync(compilerFile, 'utf8') === describeNode();
  return isSameNode ? readFileSync(`${file}.v8`) : undefined;
}

function compile(file: string, cachedData?: Buffer): Script {
  const source = `(function (exports, require, module, __filename, __dirname) {${readFileSync(file, 'utf8')}\n})`;
  return new Script(source, { filename: file, cachedData });
}

export function noteCompiler(): void {
  writeFileSync(compilerFile, describeNode());
}

export function save(name: string): void {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  // Every function, and not only those that loading runs. The code is valid only under the flags that it is saved with.
  setFlagsFromString('--no-lazy');
  const script = compile(`${folder}/${name}`);
  setFlagsFromString('--lazy');
  writeFileSync(`${folder}/${name}.v8`, script.createCachedData());
}

/** Stands in for `require` in a bundle, whose own parts lie beside it. */
export function load(name: string): unknown {
  if (!name.startsWith('./') || name.startsWith('./libraries/')) return module.require(name);
  let part = loaded.get(name);
  if (!part) {
    const file = folder + name.slice(1);
    part = { exports: {} };
    loaded.set(name, part);
    compile(file, compiledCode(file)).runInThisContext()(part.exports, load, part, file, folder);
  }
  return part.exports;
}
