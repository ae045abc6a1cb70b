// Loads the shipped files of rules/grammars, each once.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parse } from 'smol-toml';
import { NotReading, quoted } from '../../policy/grammars/fault.ts';
import { functionsSchema, grammarSchema, requestsSchema } from '../../policy/grammars/schema.ts';
import { codeOf } from '../../runtime/failure.ts';
import { shippedRulesFolder } from '../../runtime/folders.ts';

function loader<Data>(folder: string, schema: { parse(data: unknown): Data }): (name: string) => Data {
  const loaded = new Map<string, Data>();
  return (name) => {
    try {
      const path = join(shippedRulesFolder, folder, `${basename(name)}.toml`);
      if (!loaded.has(name)) loaded.set(name, schema.parse(parse(readFileSync(path, 'utf8'))));
      return loaded.get(name) as Data;
    } catch (error) {
      throw codeOf(error) === 'ENOENT' ? new NotReading(`planguard has no grammar named ${quoted(name)}`) : error;
    }
  };
}

export const loadGrammar = loader('grammars', grammarSchema);
export const loadSqlWords = loader('grammars/sql', functionsSchema);
const loadRequests = loader('grammars/shared', requestsSchema);
export const loadRequestRules = () => loadRequests('requests');
