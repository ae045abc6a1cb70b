// Checks a rule's `matches` and `misses` against that rule alone.
import { resolve } from 'node:path';
import { parseTarget } from '../policy/host-names.ts';
import type { Rule, RuleSet } from '../policy/input.ts';
import type { PathContext } from '../policy/rule-paths.ts';
import { openRulebook } from '../policy/rulebook.ts';
import type { Request } from '../policy/types.ts';
import type { RuleFile } from './rule-file.ts';
import { bareInput, sampleCommand, sampleWrite } from './sample.ts';
import { splitWords } from './words.ts';

export interface ExampleResult {
  rule: string;
  example: string;
  /** Undefined when the example holds. */
  fault?: string;
}

/** The example as each kind of request that the rule is about, or what is wrong with it. */
function requestsOf(example: string, rule: Rule, { workspace, home }: PathContext): Request[] | string {
  const role = rule.roles?.[0] ?? 'command';
  const atHome = (text: string) => text.replace(/^~(?=\/|$)/, () => home);
  if (rule.commands) {
    const words = splitWords(example);
    return typeof words === 'string'
      ? words
      : [sampleCommand(words.with(0, atHome(words[0] as string)), workspace, role)];
  }
  const path = example.startsWith('@') ? example : resolve(workspace, atHome(example));
  const [, address = '', port] = /^(.*):(\d+)$/.exec(example) ?? [];
  const [, server = '', tool = ''] = /^(.*)\/(.*)$/.exec(example) ?? [];
  return [
    { ...sampleWrite(path, role), operation: rule.operations?.[0] ?? 'open' },
    { kind: 'read', role, path },
    { kind: 'socket', role, path },
    {
      kind: 'network',
      role,
      target: rule.hosts ? parseTarget(example, 443) : { address, port: Number(port), local: false },
    },
    { kind: 'mcp', server, tool, readOnlyHint: undefined },
  ];
}

export function testExamples(file: RuleFile, { programs }: RuleSet, places: PathContext): ExampleResult[] {
  // The shipped examples speak of the default folders, wherever this user keeps them.
  const context = file.origin === 'shipped' ? { workspace: '/work', home: '/home/user', variables: {} } : places;
  return file.examples.flatMap(({ rule, matches, misses }) => {
    const rulebook = openRulebook(
      bareInput(
        'ask',
        {
          rules: [{ ...rule, modes: undefined, hook: undefined, reads: rule.commands ? undefined : rule.reads }],
          programs,
        },
        context,
      ),
    );
    const test = (example: string, shouldMatch: boolean): ExampleResult => {
      const requests = requestsOf(example, rule, context);
      if (typeof requests === 'string') return { rule: rule.id, example, fault: requests };
      const doesMatch = requests.some((request) => rulebook.matching(request).length > 0);
      const fault = doesMatch ? 'should miss, but the rule matches it' : 'should match, but the rule misses it';
      return { rule: rule.id, example, fault: doesMatch === shouldMatch ? undefined : fault };
    };
    return [...matches.map((example) => test(example, true)), ...misses.map((example) => test(example, false))];
  });
}
