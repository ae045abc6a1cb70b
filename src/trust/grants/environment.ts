// Judges the variables that make a program load code or read its settings from elsewhere.
import { NotReading, quoted } from '../../policy/grammars/fault.ts';
import type { EnvironmentRules } from '../../policy/grammars/schema.ts';
import type { Reach } from '../own-files.ts';

function checkVariable(rules: EnvironmentRules, name: string, value: string, reach: Reach): void {
  const fault = (why: string) => new NotReading(`the variable ${quoted(name)} ${why} (\`env -u\` unsets it)`);
  if (rules.refused.test(name)) throw fault('changes how the command is read');
  if (value === '' || rules.free.test(name)) return;

  // Numbered variables, such as GIT_CONFIG_KEY_0, share one pattern.
  const key = name.replace(/\d+$/, '');
  if (Object.hasOwn(rules.patterns, key)) {
    if (rules.patterns[key]?.test(value)) return;
    throw fault('has a value that is not known to be harmless');
  }
  const isUsers = value === reach.variables[name];
  const requireOwn = () => {
    if (!value.split(':').every((path) => reach.isOwnPlace(path)))
      throw fault('names a place that the run could write');
  };
  if (rules.settled.test(name)) {
    for (const path of value.split(':').filter(Boolean)) reach.requireSettled(path);
  } else if (rules.own.test(name)) {
    requireOwn();
  } else if (rules.homes.test(name)) {
    if (!isUsers) requireOwn();
  } else if (rules.code.test(name) || rules.fixed.test(name)) {
    if (!isUsers) throw fault('is not as it was when the run started');
    if (rules.code.test(name)) requireOwn();
  }
}

/** Every entry counts, since programs differ on which of two with one name they take. */
export function checkEnvironment(all: EnvironmentRules[], env: string[], reach: Reach): void {
  for (const entry of env) {
    const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(entry) ?? [];
    if (name !== undefined) for (const rules of all) checkVariable(rules, name, value, reach);
  }
}
