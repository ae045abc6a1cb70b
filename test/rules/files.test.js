import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compileRules } from '../../src/rules/compile.ts';
import { testExamples } from '../../src/rules/examples.ts';
import { checkModes } from '../../src/rules/modes.ts';
import { starterText } from '../../src/rules/starter.ts';
import { Failure } from '../../src/runtime/failure.ts';
import { packageFolder } from '../../src/runtime/folders.ts';
import { policyWith, shipped } from '../support/policy.js';
import { createSandbox } from '../support/sandbox.js';

function load(text, origin = 'user') {
  const file = compileRules(text, 'f', origin);
  checkModes([file]);
  return file;
}

test.each([
  ['[[allow]]\n\ncomand = "x"', 'f:3: unknown key "comand". Did you mean "command"?'],
  ['[[Deny]]\ncommand = "x"', 'f:1: unknown key "Deny". Did you mean "deny"?'],
  ['[allow]\ncommand = "x"', 'f:1: write [[allow]], with double brackets.'],
  ['[[allow]]\ncommand = "x"\nmodes = ["paln"]', 'f:1: there is no mode "paln". Did you mean "plan"?'],
  ['[[allow]]\ncommand = "x"\nmodes = []', 'f:3: "modes"'],
  ['[[allow]]\ncommand = "x"\nnetwork = "true"', 'f:3: "network" must be true or false'],
  ['[[allow]]\ncommand = 1', 'f:2: "command" must be text in quotes'],
  ['[[allow]]\ncommand = “x”', 'curly quotes'],
  ['[[allow]]\ncommand\u00a0= "x"', 'no-break space'],
  ['[[allow]]\ncommand = git log', 'Text needs quotes'],
  ['[[allow]]\rcommand = "x"\r', 'carriage return'],
  ['[[deny]]\nreason = "x"', 'f:1: this [[deny]] needs one of'],
  ['[[deny]]\ncommand = "a && b"', 'f:2: "a && b" has the shell operator &&'],
  ['[[deny]]\ncommand = "a \'b"', 'quote that is not closed'],
  ['[[deny]]\ncommand = ["rm", "-rf"]', 'Each item of a list is a whole command'],
  ['[[deny]]\ncommand = "x"\nwrite = "y"', 'f:3: "write" can\'t share'],
  ['[[deny]]\ncommand = "git push —force"', 'typographic dash'],
  ['[[deny]]\ncommand = "git\u200b push"', 'invisible character'],
  ['version = "1"', '"version" must be 1, without quotes'],
  ['[[deny]]\nwrite = "!x"', 'negated'],
  ["[[deny]]\nwrite = 'db\\migrations'", 'Use /'],
  ['[[deny]]\nwrite = "{1..99999999}"', 'has a range'],
  [`[[deny]]\nwrite = "${'{a,b}'.repeat(30)}"`, 'more than 1000 alternatives'],
  ['[[deny]]\naddress = "example.com:443"', 'is not IP-ADDRESS:PORT'],
  ['[[deny]]\naddress = "db:5432"', 'is not IP-ADDRESS:PORT'],
  ['[[deny]]\nmcp = "mcp__github__*"', 'Write SERVER/TOOL'],
  ['[[deny]]\nmcp = "github"', 'write "github/*"'],
  ['[[allow]]\nwrite = "x"\nnetwork = true', '"network" needs a "command"'],
  ['[modes.a]\nextends = "b"\n[modes.b]\nextends = "a"', 'form a loop'],
  ['[modes.a]\nextends = "aks"', 'f:2: there is no mode "aks". Did you mean "ask"?'],
  ['[modes.plan]\nextends = "agent"', 'built-in mode'],
  ['[keys]\nflip = "g"', 'f:2: "g" can\'t be a hotkey'],
  ['version = 2\nnovelty = 1', 'f:1: version 2 is newer'],
])('%j is refused with its place and cause', (text, message) => {
  expect(() => load(text)).toThrow(message);
});

test('a file holds a bounded number of modes', () => {
  const text = Array.from({ length: 257 }, (_, at) => `[modes.m${at}]\nextends = "ask"`).join('\n');
  expect(() => load(text)).toThrow('may define 256 modes');
});

test("a workspace's file holds no settings", () => {
  expect(() => load('[log]\notel = true', 'workspace')).toThrow("f:1: a workspace's file can't hold [log]");
});

test('a rule is named by its line, whatever strings and lists come before it', () => {
  const text =
    '[[allow]]\ncommand = [\n"a", # [[deny]]\n]\nreason = """\n[[allow]]\n"""\n  [[ "allow" ]] # b\ncommand = "b"';
  expect(load(text).rules.map(({ id }) => id)).toEqual(['f:1', 'f:8']);
});

test('any text loads or gets a message, and what loads can judge', () => {
  const value = fc.string({ unit: fc.constantFrom(...'a /*?[]{},\\\'"$~-!^.'), maxLength: 8 });
  const key = fc.constantFrom('command', 'write', 'socket', 'mcp', 'address', 'except', 'modes');
  const line = fc.tuple(key, value).map(([name, text]) => `${name} = ${JSON.stringify(text)}`);
  const table = fc.tuple(
    fc.constantFrom('[[deny]]', '[[allow]]', '[modes.a]'),
    fc.array(line, { minLength: 1, maxLength: 2 }),
  );
  let loaded = 0;
  fc.assert(
    fc.property(table, ([head, lines]) => {
      const rules = [head, ...lines].join('\n');
      try {
        load(rules);
      } catch (error) {
        return error instanceof Failure && /^f:\d+/.test(error.message);
      }
      loaded += 1;
      const policy = policyWith({ rules });
      const tool = policy.judge({ kind: 'mcp', server: 'a', tool: 'a' });
      return [policy.run('a a -a'), policy.write('a/a'), tool].every(({ decision }) => decision);
    }),
    { seed: 5, numRuns: 1000 },
  );
  expect(loaded).toBeGreaterThan(50);
});

test('every example in the starter loads when uncommented', () => {
  const { rules, modes, settings } = load(starterText(false).replace(/^# (?=\[|\w+ = )/gm, ''));
  expect([rules.length, modes.length, settings.log]).toEqual([4, 1, { keep_days: 30 }]);
});

test('every recipe in the manual loads, and its examples hold', () => {
  const recipes = [...readFileSync(join(packageFolder, 'docs/rules.md'), 'utf8').matchAll(/```toml\n(.*?)```/gs)];
  const rules = recipes.map(([, text]) => text).join('\n');
  const { input } = policyWith({ rules });
  const results = testExamples(load(rules), input.rules, input.places);
  expect(results.length).toBeGreaterThan(0);
  expect(results.filter(({ fault }) => fault)).toEqual([]);
});

test.each(shipped.map((file) => [file.file, file]))('each rule in %s has examples that hold', (_, file) => {
  expect(file.examples.filter(({ matches }) => !matches.length).map(({ rule }) => rule.id)).toEqual([]);
  expect(testExamples(file, policyWith().input.rules, {}).filter(({ fault }) => fault)).toEqual([]);
});

describe('a file as people save it', () => {
  const clean = 'version = 1\n[[deny]]\ncommand = "git log"\nreason = "Zu früh"\n[[deny]]\nwrite = "café/**"\n';
  async function verdicts(content) {
    const box = createSandbox();
    const file = box.write('../mine.toml', content);
    const { stdout, stderr } = await box.planguard([
      'check',
      '--mode',
      'agent',
      '--rules',
      file,
      '--json',
      '-c',
      'git log > café/a',
    ]);
    return stdout ? JSON.parse(stdout).steps.map(({ decision, reason }) => `${decision}: ${reason}`) : stderr;
  }

  test.each([
    ['clean', clean],
    ['with a BOM and CRLF', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    [
      'with stray spaces',
      clean
        .replace('"git log"', ' "  git \t log " ')
        .replace('"café/**"', '" café/** "')
        .replaceAll('\n', ' \n\n\t')
        .trimEnd(),
    ],
    ['with a no-break space', clean.replace('git log', 'git\u00a0log')],
    ['with decomposed accents', clean.replace('café', 'café'.normalize('NFD'))],
  ])('%s reads the same', async (_, content) => {
    expect(await verdicts(content)).toEqual(['deny: a rule forbids it', 'deny: Zu früh']);
  });

  test.each([
    ['UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le')],
    ['Latin-1', Buffer.from(clean, 'latin1')],
  ])('in %s names the cause', async (_, content) => {
    expect(await verdicts(content)).toMatch(/mine\.toml: .*Save it as UTF-8/);
  });
});
