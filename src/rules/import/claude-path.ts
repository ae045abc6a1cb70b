import { quoteVariables } from '../../policy/rule-paths.ts';

/** The path of Claude Code's `Read(...)` or `Edit(...)` as a rule's: `//x` is absolute, and a bare name at any depth. */
export function claudePath(pattern: string): string {
  const glob = quoteVariables(pattern.replace(/[{}]/g, '\\$&'));
  if (glob.startsWith('/')) return glob.startsWith('//') ? glob.slice(1) : `.${glob}`;
  return glob.replace(/\/$/, '').includes('/') || glob.startsWith('**') ? glob : `**/${glob}`;
}
