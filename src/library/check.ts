import type * as Api from '../../types/index.d.ts';
import { flagsOf, runCommand } from './command.ts';

/** The status of `planguard check` for anything but a yes. */
const NOT_ALLOWED = 1;

export const check: typeof Api.check = async (question, { cwd, env, ...rules } = {}) => {
  const asked =
    typeof question === 'string' ? ['-c', question] : Array.isArray(question) ? ['--', ...question] : flagsOf(question);
  return JSON.parse(await runCommand(['check', '--json', ...flagsOf(rules), ...asked], { cwd, env }, NOT_ALLOWED));
};
