// Compiles rules/mcp, so that a start reads one JSON file and no TOML.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { parse } from 'smol-toml';

const files = readdirSync('rules/mcp').map((file) => [
  basename(file, '.toml'),
  parse(readFileSync(`rules/mcp/${file}`, 'utf8')),
]);
const { servers, ...adapters } = Object.fromEntries(files);
writeFileSync('dist/mcp.json', JSON.stringify({ servers, adapters }));
