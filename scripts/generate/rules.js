// Compiles the shipped rules, so that a start reads one JSON file and no TOML, and writes the schema for editors.
import { writeFileSync } from 'node:fs';
import { importSource } from '../bundle.js';

const { compileShipped } = await importSource('src/rules/compile.ts');
const withoutExamples = (key, value) => (key === 'examples' ? [] : value);
writeFileSync('dist/rules.json', JSON.stringify(compileShipped('.'), withoutExamples));

const { jsonSchema } = await importSource('src/rules/json-schema.ts');
writeFileSync('dist/rules.schema.json', `${JSON.stringify(jsonSchema(), undefined, 2)}\n`);
