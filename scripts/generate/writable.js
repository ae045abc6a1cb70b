// Lists all that a shipped rule, grant or profile lets a run write. Nothing there is taken for the user's own.
import { readFileSync, writeFileSync } from 'node:fs';

const built = (name) => JSON.parse(readFileSync(`dist/${name}.json`, 'utf8'));
const rules = Object.values(built('rules'))
  .flat()
  .flatMap((file) => file.rules);
const patterns = [
  ...rules.flatMap(({ effect, writes = [] }) => (effect === 'allow' ? writes : [])),
  ...built('agents').profiles.flatMap(({ state = [], scratch = [] }) => [...state, ...scratch]),
  ...built('mcp').servers.grant.flatMap(({ writes = [] }) => writes),
];
writeFileSync('dist/writable.json', JSON.stringify([...new Set(patterns)]));
