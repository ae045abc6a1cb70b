// Which files are logs, from rules/logs.json.
import logs from '../../rules/logs.json';
import { lazy } from './lazy.ts';
import { pathMatcher } from './path-map.ts';

const [tools, names] = [lazy(() => pathMatcher(logs.tools.paths)), lazy(() => pathMatcher(logs.names.paths))];

export const isToolsLog = (path: string): boolean => tools()(path);
export const isNamedAsLog = (path: string): boolean => names()(path);
export const isLogWriter = (name: string): boolean => logs.writers.programs.includes(name);
