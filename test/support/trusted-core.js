// Computes the trusted core from the source. `node test/support/trusted-core.js` prints it, with why each file is in it.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The launcher sets up the guard, the broker's thread answers each call, and the others change its policy or answer for the user. */
const ROOTS = [
  'entries/launcher.ts',
  'entries/broker.ts',
  'supervisor/control.ts',
  'supervisor/live-run.ts',
  'supervisor/waiting.ts',
  'editors/authority.ts',
];
/** How a file gives the core its rules, its mode or the user's answer. */
const FEEDS =
  /\brun\.(setMode|changePolicy|interceptPrompt|flip)\(|\b(policyInput|pluginConfig)\.[\w.]+ = |assign\(\w+\.policyInput|new LiveRun\(/;

const found = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

/** The name and the factory of each plugin whose type lets it only watch and veto. */
function observersIn(text) {
  const groups = found(text, /\b(?:observers|lastObservers): \{([^}]*)\}/g).join();
  return [...groups.matchAll(/(\w+): (\w+)/g)].map(([, name, factory]) => [name, factory]);
}

function importsOf(file, text) {
  const observers = observersIn(text).map(([, factory]) => factory);
  const statements = [...text.matchAll(/^(?:import|export) (?!type )([^;']*) from '(\.[^']+\.ts)'/gm)];
  const loaded = statements.filter(([, names]) => !observers.some((name) => names === `{ ${name} }`));
  const late = found(text, /(?<!typeof )import\('(\.[^']+\.ts)'\)/g);
  return [...loaded.map((match) => match[2]), ...late].map((path) => join(dirname(file), path));
}

/** Two maps, from each file to why it counts: what enforces a policy, and what else gives it one. */
export function trustedCore(src) {
  const files = readdirSync(src, { recursive: true }).filter((file) => file.endsWith('.ts'));
  const texts = new Map(files.map((file) => [file, readFileSync(join(src, file), 'utf8')]));
  const containing = (call) => files.filter((file) => texts.get(file).includes(call));

  function needsOf(file) {
    const text = texts.get(file);
    // Features are judged one by one, by what they do.
    const imports =
      file === 'supervisor/features.ts' ? [] : importsOf(file, text).map((to) => [to, `imported by ${file}`]);
    const handlers = found(text, /\b(?:host|main)\.ask(?:<\w+>)?\(([^,]+),/g)
      .filter((name) => name !== 'name')
      .flatMap((name) => {
        const serving = containing(`onBroker(${name},`);
        if (serving.length === 0) throw new Error(`nothing serves ${name}, which ${file} asks`);
        return serving.map((to) => [to, `answers ${name}`]);
      });
    return [...imports, ...handlers];
  }

  function closure(start) {
    const reached = new Map(start);
    for (const file of reached.keys())
      for (const [to, why] of needsOf(file)) if (!reached.has(to)) reached.set(to, why);
    return reached;
  }

  const core = closure(ROOTS.map((file) => [file, 'a root']));
  const observerConfigs = observersIn(texts.get('entries/broker.ts')).map(([name]) => `pluginConfig.${name} = `);
  const feeds = (text) => FEEDS.test(observerConfigs.reduce((rest, config) => rest.replaceAll(config, ''), text));
  const feeding = files.filter((file) => feeds(texts.get(file))).map((file) => [file, 'sets the policy']);
  const inputs = new Map([...closure(feeding)].filter(([file]) => !core.has(file)));
  return { core, inputs, linesOf: (file) => texts.get(file).split('\n').length - 1 };
}

if (process.argv[1] === import.meta.filename) {
  const { linesOf, ...parts } = trustedCore(process.argv[2] ?? join(import.meta.dirname, '../../src'));
  for (const [name, part] of Object.entries(parts)) {
    for (const [file, why] of [...part].sort()) console.log(name, linesOf(file), file, why);
    console.log(
      name,
      [...part.keys()].reduce((sum, file) => sum + linesOf(file), 0),
      'lines in all',
    );
  }
}
