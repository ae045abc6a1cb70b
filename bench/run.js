// Runs every part in bench/parts, or those named: npm run bench -- guard flip
import { readdirSync } from 'node:fs';
import { cpus, release } from 'node:os';
import { createTools } from './tools.js';

const all = readdirSync(new URL('parts', import.meta.url)).map((file) => file.replace(/\.js$/, ''));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = chosen.find((name) => !all.includes(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${all.join(', ')}.`);
  process.exit(1);
}

console.log(`${cpus().length} x ${cpus()[0].model}, Linux ${release()}, Node ${process.versions.node}`);
for (const name of chosen) {
  const { title, run } = await import(`./parts/${name}.js`);
  const tools = createTools();
  console.log(`\n${title}`);
  try {
    const rows = await run(tools);
    const width = (key) => Math.max(...rows.map((row) => row[key].length));
    for (const { name, value, target } of rows) {
      console.log(
        `  ${name.padEnd(width('name'))}  ${target ? `${value.padEnd(width('value'))}  target: ${target}` : value}`,
      );
    }
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  } finally {
    tools.remove();
  }
}
