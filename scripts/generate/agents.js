// Compiles the shipped agent profiles, so that a start reads one JSON file and no TOML.
import { copyFileSync, writeFileSync } from 'node:fs';
import { importSource } from '../bundle.js';

const { readCatalog } = await importSource('src/agents/read-profiles.ts');
writeFileSync('dist/agents.json', JSON.stringify(readCatalog('rules/agents')));
copyFileSync('src/agents/relay.sh', 'dist/relay.sh');
