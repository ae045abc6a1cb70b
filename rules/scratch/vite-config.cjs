// Loaded into Vite in the read-only modes. Vite bundles its config into a temporary module in the project and
// imports it: this keeps that module in TMPDIR instead.
const fs = require('node:fs');
const { register } = require('node:module');
const { tmpdir } = require('node:os');
const { basename, join } = require('node:path');
const { pathToFileURL } = require('node:url');

const BUNDLE = /\.timestamp-\d+-[\da-f]+\.mjs$/;
const moved = (path) => join(tmpdir(), basename(path));
const { mkdir, writeFile } = fs.promises;
const { unlink } = fs;

fs.promises.mkdir = async (path, ...rest) => (String(path).endsWith('/.vite-temp') ? undefined : mkdir(path, ...rest));
fs.unlink = (path, done) => unlink(BUNDLE.test(path) ? moved(path) : path, done);
fs.promises.writeFile = (path, ...rest) => {
  if (typeof path !== 'string' || !BUNDLE.test(path)) return writeFile(path, ...rest);
  const [from, to] = [path, moved(path)].map((file) => JSON.stringify(pathToFileURL(file).href));
  // The module keeps its own address, so that its imports resolve in the project.
  const hooks = `
    export const resolve = (name, context, next) =>
      name === ${from} ? { url: name, shortCircuit: true } : next(name, context);
    export const load = (url, context, next) => next(url === ${from} ? ${to} : url, context).then(
      (loaded) => (url === ${from} ? { ...loaded, responseURL: url } : loaded));`;
  register(`data:text/javascript,${encodeURIComponent(hooks)}`);
  return writeFile(moved(path), ...rest);
};
