// Loaded into Node tools in the read-only modes. When one works out the path of its cache or output in a project, it
// gets a path in scratch space, and passes that on to its native code, its workers and its imports.
const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const path = require('node:path');

const root = process.env.PLANGUARD_MOVES_TO;
const names = (process.env.PLANGUARD_MOVES ?? '').split(' ').filter(Boolean);
const standIns = new Map();

/** Code that is generated there must find the project's packages. */
function linkPackages(top, project) {
  fs.mkdirSync(top + project, { recursive: true });
  for (let folder = project; folder !== '/'; folder = path.dirname(folder)) {
    try {
      if (fs.existsSync(`${folder}/node_modules`))
        fs.symlinkSync(`${folder}/node_modules`, `${top}${folder}/node_modules`);
    } catch {
      // Another of the tool's processes made it.
    }
  }
}

/** Undefined unless the folder is a project. */
function standInFor(project, name) {
  const isProject = project === process.cwd() || fs.existsSync(`${project}/package.json`);
  if (!isProject || project.includes('/node_modules/')) return undefined;
  if (name.startsWith('node_modules/')) return `${root}/caches${project}`;
  linkPackages(`${root}/output`, project);
  return `${root}/output${project}`;
}

function moved(result) {
  if (result[0] !== '/' || result.startsWith(root)) return result;
  for (const name of names) {
    const at = `${result}/`.indexOf(`/${name}/`);
    if (at <= 0) continue;
    const key = result.slice(0, at + name.length + 1);
    if (!standIns.has(key)) standIns.set(key, standInFor(result.slice(0, at), name));
    if (standIns.get(key)) return standIns.get(key) + result.slice(at);
  }
  return result;
}

for (const name of root ? ['join', 'resolve'] : []) {
  const original = path[name];
  path[name] = (...parts) => moved(original(...parts));
}
syncBuiltinESMExports();
