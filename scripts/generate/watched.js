// Compiles rules/planting/watched.toml, so that a run reads one JSON file, and needs no library for braces.
import { readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'smol-toml';
import { importSource } from '../bundle.js';

const { spelledOut } = await importSource('src/agents/read-profiles.ts');
const lists = parse(readFileSync('rules/planting/watched.toml', 'utf8'));
writeFileSync(
  'dist/watched.json',
  JSON.stringify(lists, (_, value) =>
    Array.isArray(value) && typeof value[0] === 'string' ? spelledOut(value) : value,
  ),
);
